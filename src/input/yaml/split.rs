//! Cuts YAML text, by its lines alone, into parts that parse on their own.

/// Parts are about this large, where the text allows.
const PART_BYTES: usize = 32 << 10;

/// Each line with the offset of its start.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').map(move |line| (line.as_ptr().addr() - text.as_ptr().addr(), line))
}

/// Whether the line starts with the indicator, followed by nothing or by white space.
fn starts_with(line: &str, indicator: &str) -> bool {
    line.strip_prefix(indicator).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']))
}

fn is_blank(line: &str) -> bool {
    matches!(line.trim_ascii_start().as_bytes(), [] | [b'#', ..])
}

/// Cuts `text` at some of the rising offsets. A stretch that is large by itself becomes a part by itself.
fn cut(text: &str, offsets: impl Iterator<Item = usize>) -> Vec<&str> {
    let (mut parts, mut start, mut previous) = (Vec::new(), 0, 0);
    for offset in offsets.chain([text.len()]) {
        if offset - start > PART_BYTES && previous > start {
            parts.push(&text[start..previous]);
            start = previous;
        }
        previous = offset;
    }
    parts.push(&text[start..]);
    parts
}

/// Runs of whole documents. YAML forbids `---` at the start of a line within one, even in a quoted text.
pub(super) fn documents(text: &str) -> Vec<&str> {
    let mut after_directive = false;
    let starts = lines(text).filter(|(_, line)| !is_blank(line)).filter_map(|(offset, line)| {
        // A directive belongs to the document after it.
        let starts = starts_with(line, "---") && !after_directive;
        after_directive = line.starts_with("%YAML") || line.starts_with("%TAG");
        starts.then_some(offset)
    });
    cut(text, starts)
}

/// A document with a long `items` in block style.
pub(super) struct List<'a> {
    /// The document with no items.
    pub header: String,
    /// Runs of items, each a YAML sequence.
    pub pieces: Vec<&'a str>,
}

/// Takes a large document apart, if it is a list as kubectl writes them.
pub(super) fn list(document: &str) -> Option<List<'_>> {
    if document.len() <= PART_BYTES {
        return None;
    }
    let (key_at, key) = lines(document).find(|(_, line)| line.strip_prefix("items:").is_some_and(is_blank))?;
    let body = &document[key_at + key.len()..];
    let mut content = lines(body).filter(|(_, line)| !is_blank(line)).peekable();
    let first = content.peek()?.1;
    let indicator = &first[..=first.find(|c| c != ' ').filter(|indent| starts_with(&first[*indent..], "-"))?];
    let (mut starts, mut end) = (Vec::new(), body.len());
    for (offset, line) in content {
        if starts_with(line, indicator) {
            starts.push(offset);
        } else if !line.starts_with([' ', '\t']) {
            end = offset;
            break;
        }
    }
    let header = [&document[..key_at], "items: []\n", &body[end..]].concat();
    Some(List { header, pieces: cut(&body[..end], starts.into_iter()) })
}
