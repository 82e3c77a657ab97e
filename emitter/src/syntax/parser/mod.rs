//! Parses preprocessed tokens into a [`Tree`], resolving names and evaluating constants as it goes.
//!
//! It takes the union of all versions' grammars, and leaves type checking to glslang.

mod declaration;
mod expression;
mod scope;
mod specifier;
mod statement;

use std::collections::{BTreeMap, HashMap};

use self::scope::Scopes;
use super::{
    Constant, Language, ParsedUnit, Qualifiers, RedeclaredBlock, Role, Storage, Store, SymbolId, Token, Tree, Ty,
    Version,
};
use crate::reflection::{Scalar, Stage};
use crate::source::{Diagnostic, ErrorKind};

/// The deepest nesting of brackets, statements, structs and array dimensions.
pub const MAX_NESTING: usize = 128;

/// The longest chain of `else if`s.
pub const MAX_BRANCHES: usize = 1024;

/// The longest chain of operators in one expression.
pub const MAX_CHAIN: usize = 2048;

/// The most fields in a struct or block, counting those of the structs inside it.
pub const MAX_FIELDS: usize = 1 << 16;

/// The most fields in all the uniforms of a program, or all the inputs or outputs of a stage.
pub const MAX_PROGRAM_FIELDS: usize = 4 * MAX_FIELDS;

/// The most scalars that the constant expressions of one stage may evaluate to, all together.
pub const MAX_CONSTANT_SCALARS: usize = 8 << 20;

/// The most scalars in a variable outside blocks. For HLSL, SPIRV-Cross spells out a zero for each.
pub const MAX_VARIABLE_SCALARS: usize = 1 << 18;

/// The most scalars of a uniform or buffer that are copied, compared or passed whole: 64 KiB of
/// floats. glslang does that element by element, in quadratic time.
pub const MAX_COPIED_SCALARS: usize = 1 << 14;

type Parsed<T = ()> = Result<T, Diagnostic>;

pub(crate) struct Parser<'a> {
    store: &'a Store,
    stage: Stage,
    language: Language,
    version: Version,
    tree: Tree<'a>,
    at: usize,
    nesting: usize,
    scopes: Scopes<'a>,
    /// What statements such as `layout(std140) uniform;` have set in this unit.
    defaults: HashMap<Storage, Qualifiers<'a>>,
    /// What statements such as `precision mediump float;` have set in this unit.
    precisions: HashMap<Scalar, &'a str>,
    /// This unit's redeclarations of `gl_PerVertex`.
    per_vertex: Vec<RedeclaredBlock<'a>>,
    /// The plain globals that some unit initialises: where, and to what if that is a constant.
    initializers: HashMap<SymbolId, (Token<'a>, Option<Constant<'a>>)>,
    /// Varyings that an earlier unit made `invariant`, and this one has not yet.
    invariance_due: BTreeMap<SymbolId, Token<'a>>,
    /// By binding, where the next atomic counter goes.
    counter_offsets: HashMap<u32, u32>,
    /// The first unit's mention of `gl_FragCoord`, and its layout if it redeclares it.
    frag_coord: Option<(Token<'a>, Option<[bool; 2]>)>,
    in_constant: bool,
    constant_scalars: usize,
    opaque_fields: usize,
}

impl<'a> Parser<'a> {
    pub fn new(store: &'a Store, stage: Stage, language: Language) -> Self {
        Self {
            store,
            stage,
            language,
            version: Version::SHADER,
            tree: Tree::default(),
            at: 0,
            nesting: 0,
            scopes: Scopes::default(),
            defaults: HashMap::new(),
            precisions: HashMap::new(),
            per_vertex: Vec::new(),
            initializers: HashMap::new(),
            invariance_due: BTreeMap::new(),
            counter_offsets: HashMap::new(),
            frag_coord: None,
            in_constant: false,
            constant_scalars: 0,
            opaque_fields: 0,
        }
    }

    /// Adds declarations that every unit sees, and may redeclare. Their names may begin with `gl_`.
    pub fn prelude(&mut self, tokens: Vec<Token<'a>>) -> Parsed {
        self.tree.roles.resize(self.at + tokens.len(), Role::Syntax);
        self.tree.tokens.extend(tokens);
        while self.at < self.tree.tokens.len() {
            self.external_declaration()?;
        }
        Ok(())
    }

    /// Adds a compilation unit. Its globals are those of earlier units, where the names agree.
    pub fn unit(&mut self, tokens: Vec<Token<'a>>, version: Version) -> Parsed {
        self.version = version;
        self.defaults.clear();
        self.counter_offsets.clear();
        let int = if self.stage == Stage::Fragment { "mediump" } else { "highp" };
        self.precisions = [(Scalar::F32, "highp"), (Scalar::I32, int)].into();
        let (first_token, first_redeclared) = (self.at, self.tree.redeclared.len());
        self.scoped(|parser| parser.prelude(tokens))?;
        let per_vertex = std::mem::take(&mut self.per_vertex);
        self.tree.units.push(ParsedUnit { tokens: first_token..self.at, per_vertex });
        if let Some((id, name)) = self.invariance_due.pop_first() {
            return Err(scope::differs(&name, &self.tree[id]));
        }
        self.check_frag_coord(first_token, first_redeclared)
    }

    /// All the units that mention `gl_FragCoord` must give it the same origin and centre.
    fn check_frag_coord(&mut self, first_token: usize, first_redeclared: usize) -> Parsed {
        let is_frag_coord = |token: &Token| token.text == "gl_FragCoord";
        let Some(mention) = self.tree.tokens[first_token..].iter().find(|token| is_frag_coord(token)) else {
            return Ok(());
        };
        let mut redeclarations = self.tree.redeclared[first_redeclared..].iter();
        let found = redeclarations.find(|field| is_frag_coord(&field.name) && field.qualifiers.storage == Storage::In);
        let names = ["origin_upper_left", "pixel_center_integer"];
        let layout = found.map(|field| names.map(|name| field.qualifiers.has_layout(name)));
        let (earlier, earlier_layout) = *self.frag_coord.get_or_insert((*mention, layout));
        if earlier_layout == layout {
            return Ok(());
        }
        let error = mention
            .error("two sources of the stage do not redeclare `gl_FragCoord` alike")
            .of_kind(ErrorKind::Unlinkable);
        Err(error.note(&earlier.span(), "this is the other one"))
    }

    /// The tree, which after an error holds what came before it.
    pub fn finish(self) -> Tree<'a> {
        self.tree
    }

    /// The text of a token ahead; empty past the end.
    fn ahead(&self, distance: usize) -> &'a str {
        self.tree.tokens.get(self.at + distance).map_or("", |token| token.text)
    }

    fn word_ahead(&self, distance: usize) -> bool {
        self.tree.tokens.get(self.at + distance).is_some_and(Token::is_word)
    }

    /// The next token, or else the last one.
    fn here(&self) -> Token<'a> {
        self.tree.tokens[self.at.min(self.tree.tokens.len() - 1)]
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.ahead(0) == text;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) {
            return Ok(());
        }
        let mut error = self.expected(&format!("`{text}`"));
        if text == ";" && self.here().starts_line() {
            // The fault is at the end of the line before.
            error.place = Some(Box::new(self.tree.tokens[self.at - 1].span().place()));
        }
        Err(error)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        self.here().error(match self.ahead(0) {
            "" => format!("expected {what}, but the shader ends here"),
            found => format!("expected {what}, not `{}`", found.chars().take(40).collect::<String>().escape_debug()),
        })
    }

    /// Takes a word that is being declared, and gives its index.
    fn name(&mut self) -> Parsed<usize> {
        if !self.word_ahead(0) || is_always_keyword(self.ahead(0)) {
            return Err(self.expected("a name"));
        }
        self.at += 1;
        Ok(self.at - 1)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.too_deep());
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    fn too_deep(&self) -> Diagnostic {
        self.here().error(format!("this nests deeper than the limit of {MAX_NESTING}")).of_kind(ErrorKind::Limit)
    }

    fn check_size(&self, ty: &Ty, limit: usize, at: usize) -> Parsed {
        if ty.components() > limit {
            let message = format!("this value has more than the limit of {limit} numbers");
            return Err(self.tree.tokens[at]
                .error(message)
                .of_kind(ErrorKind::Limit)
                .help("keep it in a buffer, and use its elements"));
        }
        Ok(())
    }

    fn too_long(&self, limit: usize) -> Diagnostic {
        self.here().error(format!("this chain is longer than the limit of {limit}")).of_kind(ErrorKind::Limit)
    }

    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.scopes.enter();
        let result = parse(self);
        self.scopes.leave();
        result
    }

    /// Parses something that the language demands a constant for, if `demanded`.
    fn constant_if<T>(&mut self, demanded: bool, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = self.in_constant;
        self.in_constant |= demanded;
        let result = parse(self);
        self.in_constant = outer;
        result
    }
}

/// Whether no version lets this word be a name.
fn is_always_keyword(word: &str) -> bool {
    matches!(
        word,
        "const" | "uniform" | "in" | "out" | "inout" | "struct" | "void" | "true" | "false" | "float" | "int" | "bool"
    ) || matches!(word, "if" | "else" | "for" | "while" | "do" | "break" | "continue" | "return" | "discard")
        || matches!(word, "vec2" | "vec3" | "vec4" | "mat2" | "mat3" | "mat4")
}
