//! The arithmetic of a SidecarSet's `resourcesPolicy`, such as `max(cpu*50%, 50m)`.

use crate::api::Quantity;

/// Longer text is refused, which also bounds how deep an expression nests.
const MAX_LENGTH: usize = 256;

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Number(f64),
    Amount(Quantity),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
}

#[derive(Debug)]
pub enum Expression {
    Constant(Value),
    Variable,
    Binary(Operation, Box<[Expression; 2]>),
}

impl Expression {
    /// Parses text in which `variable` is the only name.
    pub fn parse(text: &str, variable: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("longer than the limit of {MAX_LENGTH} characters"));
        }
        let mut parser = Parser { rest: text, variable };
        let expression = parser.sum()?;
        if parser.rest.trim().is_empty() { Ok(expression) } else { Err(parser.expected("an operator")) }
    }

    pub fn evaluate(&self, variable: Quantity) -> Result<Quantity, &'static str> {
        Some(self.value(variable)?.amount()).filter(|amount| *amount >= Quantity::ZERO).ok_or("gives a negative amount")
    }

    fn value(&self, variable: Quantity) -> Result<Value, &'static str> {
        match self {
            Self::Constant(value) => Ok(*value),
            Self::Variable => Ok(Value::Amount(variable)),
            Self::Binary(operation, sides) => operation.apply(sides[0].value(variable)?, sides[1].value(variable)?),
        }
    }
}

/// Kruise scales in 64-bit floats and truncates to thousandths at each step.
fn truncated(milli: f64) -> Quantity {
    Quantity::from_milli(milli as i128)
}

impl Value {
    /// A bare number means cores or bytes.
    fn amount(self) -> Quantity {
        match self {
            Self::Number(units) => truncated(units * 1000.0),
            Self::Amount(amount) => amount,
        }
    }
}

impl Operation {
    fn apply(self, left: Value, right: Value) -> Result<Value, &'static str> {
        use Value::{Amount, Number};
        Ok(match (self, left, right) {
            (Self::Divide, _, Number(0.0)) => return Err("divides by zero"),
            (Self::Divide, _, Amount(_)) => return Err("divides by a quantity"),
            (Self::Multiply, Amount(_), Amount(_)) => return Err("multiplies two quantities"),
            (Self::Add, Number(a), Number(b)) => Number(a + b),
            (Self::Subtract, Number(a), Number(b)) => Number(a - b),
            (Self::Multiply, Number(a), Number(b)) => Number(a * b),
            (Self::Divide, Number(a), Number(b)) => Number(a / b),
            (Self::Min, Number(a), Number(b)) => Number(a.min(b)),
            (Self::Max, Number(a), Number(b)) => Number(a.max(b)),
            (Self::Multiply, Amount(a), Number(b)) | (Self::Multiply, Number(b), Amount(a)) => {
                Amount(truncated(a.milli() as f64 * b))
            }
            (Self::Divide, Amount(a), Number(b)) => Amount(truncated(a.milli() as f64 / b)),
            (Self::Add, a, b) => Amount(a.amount() + b.amount()),
            (Self::Subtract, a, b) => Amount(a.amount() - b.amount()),
            (Self::Min, a, b) => Amount(a.amount().min(b.amount())),
            (Self::Max, a, b) => Amount(a.amount().max(b.amount())),
        })
    }
}

struct Parser<'a> {
    rest: &'a str,
    variable: &'a str,
}

type Parsed = Result<Expression, String>;

impl Parser<'_> {
    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at `{rest}`"),
        }
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).inspect(|rest| self.rest = rest).is_some()
    }

    /// A sum, and the symbol that must follow it.
    fn sum_until(&mut self, symbol: char) -> Parsed {
        let sum = self.sum()?;
        if self.eat(symbol) { Ok(sum) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn chain(&mut self, operators: [(char, Operation); 2], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let mut left = operand(self)?;
        while let Some((_, operation)) = operators.into_iter().find(|(symbol, _)| self.eat(*symbol)) {
            left = Expression::Binary(operation, Box::new([left, operand(self)?]));
        }
        Ok(left)
    }

    fn sum(&mut self) -> Parsed {
        self.chain([('+', Operation::Add), ('-', Operation::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed {
        self.chain([('*', Operation::Multiply), ('/', Operation::Divide)], Self::operand)
    }

    fn operand(&mut self) -> Parsed {
        if self.eat('-') {
            let zero = Expression::Constant(Value::Number(0.0));
            return Ok(Expression::Binary(Operation::Subtract, Box::new([zero, self.operand()?])));
        } else if self.eat('(') {
            return self.sum_until(')');
        }
        let text = self.rest.trim_start();
        let (word, rest) =
            text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '.').unwrap_or(text.len()));
        let unknown = self.expected(&format!("a number, a quantity, min, max or {}", self.variable));
        self.rest = rest;
        let value = match (word, word.parse::<f64>()) {
            _ if word == self.variable => return Ok(Expression::Variable),
            ("min" | "max", _) if self.eat('(') => {
                let operation = if word == "min" { Operation::Min } else { Operation::Max };
                return Ok(Expression::Binary(operation, Box::new([self.sum_until(',')?, self.sum_until(')')?])));
            }
            _ if !word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => return Err(unknown),
            (_, Ok(number)) => Value::Number(if self.eat('%') { number / 100.0 } else { number }),
            _ => Value::Amount(word.parse().map_err(|_| unknown)?),
        };
        Ok(Expression::Constant(value))
    }
}
