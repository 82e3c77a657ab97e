//! Statements, which matter to the tree only for the scopes that they open.

use super::{MAX_BRANCHES, Parsed, Parser};

impl Parser<'_> {
    /// The body of a function or loop.
    pub(super) fn body(&mut self) -> Parsed {
        self.scopes.bodies.push(self.scopes.depth() + 1);
        let result = self.branch();
        self.scopes.bodies.pop();
        result
    }

    /// A statement in a scope of its own.
    fn branch(&mut self) -> Parsed {
        self.nested(|parser| {
            parser.scoped(|parser| {
                if !parser.eat("{") {
                    let (start, declares) = (parser.at, parser.at_declaration());
                    parser.statement()?;
                    parser.tree.bare_declarations.extend(declares.then_some(start..parser.at));
                    return Ok(());
                }
                let open = parser.at - 1;
                while !parser.eat("}") {
                    if parser.ahead(0).is_empty() {
                        return Err(parser.tree.tokens[open].error("this `{` is never closed"));
                    }
                    parser.statement()?;
                }
                Ok(())
            })
        })
    }

    fn statement(&mut self) -> Parsed {
        self.attributes();
        let word = self.ahead(0);
        let is_later_keyword = matches!(word, "switch" | "case" | "default" | "demote");
        match word {
            _ if is_later_keyword && self.scopes.lookup(word).is_some() => self.simple_statement(";"),
            "{" => self.branch(),
            "if" => self.if_chain(),
            "for" | "while" => self.scoped(|parser| parser.loop_statement(word)),
            "do" | "switch" | "case" | "default" | "return" | "break" | "continue" | "discard" | "demote" => {
                self.at += 1;
                self.after_keyword(word)
            }
            _ if self.precision_statement()? => Ok(()),
            _ => self.simple_statement(";"),
        }
    }

    fn after_keyword(&mut self, keyword: &str) -> Parsed {
        match keyword {
            "do" => {
                self.branch()?;
                self.expect("while")?;
                self.condition()?;
                self.expect(";")
            }
            "switch" => self.condition().and_then(|()| self.branch()),
            "case" => self.constant_if(true, Self::expression).and_then(|_| self.expect(":")),
            "default" => self.expect(":"),
            "return" => self.optional_expression(";"),
            _ => self.expect(";"),
        }
    }

    /// Skips `[[unroll]]` and the like.
    fn attributes(&mut self) {
        while (self.ahead(0), self.ahead(1)) == ("[", "[") {
            let length = (2..).find(|&distance| matches!(self.ahead(distance), "]" | "")).unwrap_or(2);
            self.at = (self.at + length + 2).min(self.tree.tokens.len());
        }
    }

    /// A declaration, an expression or nothing, then `end`.
    fn simple_statement(&mut self, end: &str) -> Parsed {
        if self.at_declaration() { self.local_declaration(end) } else { self.optional_expression(end) }
    }

    fn optional_expression(&mut self, end: &str) -> Parsed {
        if self.ahead(0) != end {
            self.expression()?;
        }
        self.expect(end)
    }

    fn condition(&mut self) -> Parsed {
        self.expect("(")?;
        self.expression()?;
        self.expect(")")
    }

    fn if_chain(&mut self) -> Parsed {
        for _ in 0..MAX_BRANCHES {
            self.at += 1;
            self.condition()?;
            self.branch()?;
            if !self.eat("else") {
                return Ok(());
            }
            if self.ahead(0) != "if" {
                return self.branch();
            }
        }
        Err(self.too_long(MAX_BRANCHES))
    }

    fn loop_statement(&mut self, keyword: &str) -> Parsed {
        self.at += 1;
        self.expect("(")?;
        if keyword == "for" {
            self.simple_statement(";")?;
            self.simple_statement(";")?;
            self.optional_expression(")")?;
        } else {
            self.simple_statement(")")?;
        }
        self.body()
    }
}
