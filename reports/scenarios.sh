#!/bin/sh
# Remakes reports/scenarios/, the schema of a Scenario, and the README's picture if chromium is on PATH.
set -eu
cd "$(dirname "$0")/.."
nodecast=${NODECAST:-cargo run --release --quiet --}

mkdir -p reports/scenarios docs/images
$nodecast run scenarios -o markdown > reports/scenarios/README.md
for name in churn undersized-nodes zone-outage spot-interruptions; do
  $nodecast run "scenarios/$name.yaml" -o html > "reports/scenarios/$name.html"
done
$nodecast run --schema > docs/scenario.schema.json

if command -v chromium > /dev/null; then
  profile=$(mktemp -d)
  trap 'rm -rf "$profile"' EXIT
  # Chromium does not start as root with its sandbox on.
  sandbox=$([ "$(id -u)" != 0 ] || echo --no-sandbox)
  chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --hide-scrollbars ${sandbox:+"$sandbox"} --user-data-dir="$profile" \
    --window-size=1280,1240 --screenshot=docs/images/report.png "file://$PWD/reports/scenarios/churn.html" 2> /dev/null
fi
