//! The syntax tree of one stage: its tokens, what each name refers to, and its expressions.
//!
//! Nodes live in flat lists and hold token ranges, so passes loop rather than recurse, and
//! whatever no pass rewrites is printed from the tokens. Statements are checked but not kept.

use std::collections::{HashMap, HashSet};
use std::ops::{Index, Range};
use std::rc::Rc;

use super::{Constant, Field, Qualifiers, Storage, Struct, Token, Ty, Version};
use crate::reflection::Stage;
use crate::source::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SymbolId(pub usize);

impl SymbolId {
    /// A member of this block, which must have no instance name.
    pub fn member(self, index: usize) -> Self {
        Self(self.0 + 1 + index)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ExprId(pub usize);

/// What a token does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Punctuation, a literal, a keyword or a built-in type.
    Syntax,
    /// It declares or refers to this symbol.
    Symbol(SymbolId),
    /// A field's name, or a swizzle.
    Field,
    /// A variable or function that the source does not declare.
    Builtin,
    /// A precision qualifier, or part of a precision statement.
    Precision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolKind {
    Variable,
    /// All the overloads of a name. Bit N says that one takes N parameters.
    Function {
        arities: u64,
        version: Version,
    },
    Struct,
    /// An interface block, whose type is a struct with the block's name.
    Block {
        has_instance: bool,
    },
    /// A member of a block that has no instance name.
    Member(SymbolId),
}

#[derive(Clone, Debug)]
pub(crate) struct Symbol<'a> {
    /// Where it was first declared.
    pub name: Token<'a>,
    pub kind: SymbolKind,
    pub ty: Ty<'a>,
    pub qualifiers: Qualifiers<'a>,
    pub global: bool,
    /// Its initialiser, if it is a constant or uniform.
    pub value: Option<Constant<'a>>,
    /// [`Expr::is_rounded`] of that initialiser.
    pub is_rounded: bool,
    /// Whether any expression refers to it.
    pub used: bool,
    /// Whether GLSL 4.50's scopes would confuse it with something else of its name.
    pub clashes: bool,
}

impl<'a> Symbol<'a> {
    pub fn is_function(&self) -> bool {
        matches!(self.kind, SymbolKind::Function { .. })
    }

    pub fn is_loose_uniform(&self) -> bool {
        self.qualifiers.storage == Storage::Uniform && self.kind == SymbolKind::Variable
    }

    pub fn is_patch(&self) -> bool {
        let first_member = self.block().and_then(|block| block.fields.first());
        self.qualifiers.has("patch") || first_member.is_some_and(|member| member.qualifiers.has("patch"))
    }

    /// Whether the outermost array of an input or output runs over vertices, and so takes no locations.
    pub fn is_per_vertex(&self, stage: Stage) -> bool {
        stage.has_vertex_arrays(self.qualifiers.storage == Storage::In) && !self.is_patch()
    }

    /// Its name and members, if it is a block.
    pub fn block(&self) -> Option<&Rc<Struct<'a>>> {
        self.ty.structure().filter(|_| matches!(self.kind, SymbolKind::Block { .. }))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    /// A variable, which is built in if it has no symbol.
    Name(Option<SymbolId>),
    Group(ExprId),
    Index {
        base: ExprId,
        index: ExprId,
    },
    /// The field's name is the last token.
    Field(ExprId),
    /// `base.length()`.
    Length(ExprId),
    /// The callee is the first token, and its role says what it is.
    Call(Vec<ExprId>),
    /// An assignment, increment or decrement of this.
    Write(ExprId),
    /// A literal, another operator or an initialiser list.
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Expr<'a> {
    pub kind: ExprKind,
    pub range: Range<usize>,
    /// Known for constants, constructors, and variables and their parts.
    pub ty: Option<Ty<'a>>,
    /// Every scalar of a constant, matrices by column.
    pub values: Option<Rc<[f64]>>,
    /// Whether it stands where the language demands a constant.
    pub must_be_constant: bool,
    /// Whether it is a constant that a `float` was rounded on the way to.
    pub is_rounded: bool,
    /// Whether it assigns, or calls a function that might.
    pub has_effect: bool,
    pub(super) height: u16,
}

impl<'a> Expr<'a> {
    pub fn constant(&self) -> Option<Constant<'a>> {
        Some(Constant { ty: self.ty.clone()?, values: self.values.clone()? })
    }

    /// What it is a part of, or holds in parentheses.
    pub fn base(&self) -> Option<ExprId> {
        match self.kind {
            ExprKind::Group(base) | ExprKind::Index { base, .. } | ExprKind::Field(base) | ExprKind::Length(base) => {
                Some(base)
            }
            _ => None,
        }
    }

    /// Its value, if it is a constant integer that is not negative.
    pub fn index(&self) -> Option<u32> {
        self.constant()?.index()
    }
}

/// One name in a declaration of global variables.
pub(crate) struct Declarator {
    pub symbol: SymbolId,
    /// The index of its name.
    pub name: usize,
    /// The variable that an earlier declaration made, if this repeats it. `symbol` is then a dummy.
    pub repeats: Option<SymbolId>,
    pub initialized: bool,
}

/// A function, or a declaration of global variables that are no part of the interface.
pub(crate) struct Item {
    pub range: Range<usize>,
    pub declarators: Vec<Declarator>,
}

/// A struct that is defined outside functions, or inside another struct.
pub(crate) struct OuterStruct<'a> {
    pub definition: Rc<Struct<'a>>,
    pub symbol: Option<SymbolId>,
    pub range: Range<usize>,
}

/// A function parameter that is or holds an opaque type.
pub(crate) struct OpaqueParameter<'a> {
    pub symbol: Option<SymbolId>,
    pub ty: Ty<'a>,
    pub range: Range<usize>,
}

/// A redeclaration of `gl_PerVertex`.
pub(crate) struct RedeclaredBlock<'a> {
    pub name: Token<'a>,
    pub storage: Storage,
    pub members: Vec<&'a str>,
}

/// What one compilation unit does not share with the others.
pub(crate) struct ParsedUnit<'a> {
    pub tokens: Range<usize>,
    pub per_vertex: Vec<RedeclaredBlock<'a>>,
}

/// All the compilation units of one stage.
#[derive(Default)]
pub(crate) struct Tree<'a> {
    pub tokens: Vec<Token<'a>>,
    /// One for each token.
    pub roles: Vec<Role>,
    /// In the order of declaration.
    pub symbols: Vec<Symbol<'a>>,
    /// Each after its operands.
    pub exprs: Vec<Expr<'a>>,
    pub items: Vec<Item>,
    pub units: Vec<ParsedUnit<'a>>,
    pub structs: Vec<OuterStruct<'a>>,
    /// The name and parameter types of each of the user's functions.
    pub signatures: HashSet<(&'a str, Vec<Ty<'a>>)>,
    /// By function name and position, the types of the parameters that are `out` or `inout` in any overload.
    pub written_parameters: HashMap<(&'a str, usize), HashSet<Ty<'a>>>,
    pub opaque_parameters: Vec<OpaqueParameter<'a>>,
    /// Declarations that are the whole body of a loop or branch, without braces.
    pub bare_declarations: Vec<Range<usize>>,
    /// Statements such as `layout(triangles) in;`, each with its first token.
    pub stage_layouts: Vec<(Token<'a>, Qualifiers<'a>)>,
    /// Redeclarations of built-in variables that Vulkan has too.
    pub redeclared: Vec<Field<'a>>,
}

impl<'a> Tree<'a> {
    pub fn symbols(&self) -> impl Iterator<Item = (SymbolId, &Symbol<'a>)> {
        self.symbols.iter().enumerate().map(|(index, symbol)| (SymbolId(index), symbol))
    }

    /// The global variables and blocks that the linker numbers.
    pub fn interface(&self) -> impl Iterator<Item = (SymbolId, &Symbol<'a>)> {
        self.symbols().filter(|(_, symbol)| {
            symbol.global
                && symbol.qualifiers.storage.is_interface()
                && matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Block { .. })
        })
    }

    pub fn global(&self, name: &str) -> Option<SymbolId> {
        self.symbols().find(|(_, symbol)| symbol.global && symbol.name.text == name).map(|(id, _)| id)
    }

    /// The tokens that name a built-in variable or function, with their indices.
    pub fn builtins(&self) -> impl Iterator<Item = (usize, &Token<'a>)> {
        self.builtins_in(0..self.tokens.len())
    }

    pub fn builtins_in(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &Token<'a>)> {
        range.filter(|&at| self.roles[at] == Role::Builtin).map(|at| (at, &self.tokens[at]))
    }

    /// Whether a statement such as `layout(points) out;` has this entry.
    pub fn has_stage_layout(&self, storage: Storage, entry: &str) -> bool {
        self.stage_layouts.iter().any(|(_, found)| found.storage == storage && found.has_layout(entry))
    }

    /// The symbols that `main` names, itself or through the functions that it calls.
    pub fn reached_from_main(&self) -> HashSet<SymbolId> {
        let mut named_by: HashMap<SymbolId, Vec<SymbolId>> = HashMap::new();
        for item in self.items.iter().filter(|item| item.declarators.is_empty()) {
            let named = self.roles[item.range.clone()].iter().filter_map(|role| match role {
                Role::Symbol(id) => Some(*id),
                _ => None,
            });
            if let Some(function) = named.clone().find(|&id| self[id].is_function()) {
                named_by.entry(function).or_default().extend(named);
            }
        }
        let mut reached = HashSet::new();
        let mut pending = Vec::from_iter(self.global("main"));
        while let Some(id) = pending.pop() {
            reached.insert(id);
            pending.extend(named_by.remove(&id).unwrap_or_default());
        }
        reached
    }

    /// The calls of built-in functions: each one's name, expression and arguments.
    pub fn builtin_calls(&self) -> impl Iterator<Item = (&'a str, &Expr<'a>, &[ExprId])> {
        self.exprs.iter().filter_map(|expr| match &expr.kind {
            ExprKind::Call(arguments) if self.roles[expr.range.start] == Role::Builtin => {
                Some((self.tokens[expr.range.start].text, expr, &arguments[..]))
            }
            _ => None,
        })
    }

    /// Splits an expression such as `a[i].b` into its variable and the steps from there.
    pub fn path(&self, mut id: ExprId) -> Option<(SymbolId, Vec<Step<'a>>)> {
        let mut steps = Vec::new();
        loop {
            id = match self[id].kind {
                ExprKind::Name(symbol) => {
                    steps.reverse();
                    return Some((symbol?, steps));
                }
                ExprKind::Group(inner) => inner,
                ExprKind::Index { base, index } => {
                    steps.push(Step::Index(index));
                    base
                }
                ExprKind::Field(base) => {
                    steps.push(Step::Field(self.tokens[self[id].range.end - 1].text));
                    base
                }
                _ => return None,
            };
        }
    }

    pub fn error(&self, expr: &Expr, message: impl Into<String>) -> Diagnostic {
        self.tokens[expr.range.start].error(message)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step<'a> {
    Index(ExprId),
    Field(&'a str),
}

impl<'a> Index<SymbolId> for Tree<'a> {
    type Output = Symbol<'a>;

    fn index(&self, id: SymbolId) -> &Symbol<'a> {
        &self.symbols[id.0]
    }
}

impl<'a> Index<ExprId> for Tree<'a> {
    type Output = Expr<'a>;

    fn index(&self, id: ExprId) -> &Expr<'a> {
        &self.exprs[id.0]
    }
}
