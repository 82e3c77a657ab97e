//! Evaluates the integer expression of `#if` or `#line`, after macro expansion.

use super::MAX_MACRO_NESTING;
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Kind, Token, binary_precedence, integer_value};

/// The value of the expression that `tokens` starts with, and the tokens after it.
pub(super) fn evaluate_prefix<'t, 'a>(
    directive: &Token,
    tokens: &'t [Token<'a>],
) -> Result<(i64, &'t [Token<'a>]), Diagnostic> {
    let mut reader = Reader { directive, rest: tokens, depth: 0 };
    Ok((reader.expression(true)?, reader.rest))
}

/// In each method `live` is false within an operand that is not evaluated, which may divide by zero.
struct Reader<'d, 't, 'a> {
    directive: &'d Token<'d>,
    rest: &'t [Token<'a>],
    depth: usize,
}

impl Reader<'_, '_, '_> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.first().is_some_and(|token| token.text == text) && self.rest.split_off_first().is_some()
    }

    fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        self.eat(text).then_some(()).ok_or_else(|| self.directive.error(format!("the expression lacks a `{text}`")))
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<i64, Diagnostic>) -> Result<i64, Diagnostic> {
        self.depth += 1;
        if self.depth > MAX_MACRO_NESTING {
            return Err(self
                .directive
                .error(format!("operators nest deeper than the limit of {MAX_MACRO_NESTING}"))
                .of_kind(ErrorKind::Limit));
        }
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn expression(&mut self, live: bool) -> Result<i64, Diagnostic> {
        let condition = self.binary(0, live)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let accepted = self.nested(|reader| reader.expression(live && condition != 0))?;
        self.expect(":")?;
        let rejected = self.nested(|reader| reader.expression(live && condition == 0))?;
        Ok(if condition != 0 { accepted } else { rejected })
    }

    fn binary(&mut self, above: u8, live: bool) -> Result<i64, Diagnostic> {
        let mut left = self.unary(live)?;
        while let Some(operator) = self.rest.first()
            && let Some(precedence) = binary_precedence(operator.text).filter(|&precedence| precedence > above)
        {
            self.rest = &self.rest[1..];
            let skipped = matches!((operator.text, left != 0), ("&&", false) | ("||", true));
            let right = self.binary(precedence, live && !skipped)?;
            left = match operator.text {
                "/" | "%" if right == 0 && live => return Err(operator.error("division by zero")),
                "/" => left.checked_div(right).unwrap_or(0),
                "%" => left.checked_rem(right).unwrap_or(0),
                "*" => left.wrapping_mul(right),
                "+" => left.wrapping_add(right),
                "-" => left.wrapping_sub(right),
                "<<" => left.wrapping_shl(right as u32),
                ">>" => left.wrapping_shr(right as u32),
                "&" => left & right,
                "^" => left ^ right,
                "|" => left | right,
                "<" => (left < right).into(),
                ">" => (left > right).into(),
                "<=" => (left <= right).into(),
                ">=" => (left >= right).into(),
                "==" => (left == right).into(),
                "!=" => (left != right).into(),
                "&&" => (left != 0 && right != 0).into(),
                "||" => (left != 0 || right != 0).into(),
                _ => ((left != 0) != (right != 0)).into(),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Result<i64, Diagnostic> {
        let token = self.rest.split_off_first().ok_or_else(|| self.directive.error("the expression lacks a value"))?;
        let mut operand = || self.nested(|reader| reader.unary(live));
        match (token.kind, token.text) {
            (_, "+") => operand(),
            (_, "-") => Ok(operand()?.wrapping_neg()),
            (_, "~") => Ok(!operand()?),
            (_, "!") => Ok((operand()? == 0).into()),
            (_, "(") => {
                let value = self.nested(|reader| reader.expression(live))?;
                self.expect(")").map(|()| value)
            }
            (Kind::Word, _) => Ok(0),
            (_, text) => match integer_value(text) {
                Some(value) => Ok(value as i64),
                None => Err(token.error(format!("expected an integer, not `{text}`"))),
            },
        }
    }
}
