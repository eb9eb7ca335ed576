//! The syntax tree, node for node and field for field that of Python's `ast` module.

pub use crate::tables::Position;
pub use crate::{Constant, Name};

/// Hands the table of nodes to `$generate`, which declares the types here and their Python classes elsewhere.
///
/// Each row gives a Rust name and the Python name of the class or base class. `choices` have no fields, `records`
/// have no subclasses, and only `located` sums and fields of type `Position` carry a source range.
#[macro_export]
macro_rules! with_ast_table {
    ($generate:ident) => {
        $generate! {
            choices {
                Context expr_context { Load Store Del }
                BoolOperator boolop { And Or }
                Operator operator { Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv }
                UnaryOperator unaryop { Invert Not UAdd USub }
                CompareOperator cmpop { Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn }
            }
            records {
                Comprehension comprehension { target: Expr, iter: Expr, ifs: Vec<Expr>, is_async: i32 }
                Arguments arguments {
                    posonlyargs: Vec<Arg>, args: Vec<Arg>, vararg: Option<Arg>, kwonlyargs: Vec<Arg>,
                    kw_defaults: Vec<Option<Expr>>, kwarg: Option<Arg>, defaults: Vec<Expr>
                }
                Arg arg { arg: Name, annotation: Option<Box<Expr>>, type_comment: Option<String>, position: Position }
                Keyword keyword { arg: Option<Name>, value: Expr, position: Position }
                Alias alias { name: Name, asname: Option<Name>, position: Position }
                WithItem withitem { context_expr: Expr, optional_vars: Option<Box<Expr>> }
                MatchCase match_case { pattern: Pattern, guard: Option<Box<Expr>>, body: Vec<Stmt> }
            }
            sums {
                Mod r#mod {
                    Module { body: Vec<Stmt>, type_ignores: Vec<TypeIgnore> }
                    Interactive { body: Vec<Stmt> }
                    Expression { body: Box<Expr> }
                    FunctionType { argtypes: Vec<Expr>, returns: Box<Expr> }
                }
                TypeIgnore type_ignore { TypeIgnore { lineno: i32, tag: String } }
            }
            located {
                Stmt StmtKind stmt {
                    FunctionDef {
                        name: Name, args: Box<Arguments>, body: Vec<Stmt>, decorator_list: Vec<Expr>,
                        returns: Option<Box<Expr>>, type_comment: Option<String>, type_params: Vec<TypeParam>
                    }
                    AsyncFunctionDef {
                        name: Name, args: Box<Arguments>, body: Vec<Stmt>, decorator_list: Vec<Expr>,
                        returns: Option<Box<Expr>>, type_comment: Option<String>, type_params: Vec<TypeParam>
                    }
                    ClassDef {
                        name: Name, bases: Vec<Expr>, keywords: Vec<Keyword>, body: Vec<Stmt>,
                        decorator_list: Vec<Expr>, type_params: Vec<TypeParam>
                    }
                    Return { value: Option<Box<Expr>> }
                    Delete { targets: Vec<Expr> }
                    Assign { targets: Vec<Expr>, value: Box<Expr>, type_comment: Option<String> }
                    TypeAlias { name: Box<Expr>, type_params: Vec<TypeParam>, value: Box<Expr> }
                    AugAssign { target: Box<Expr>, op: Operator, value: Box<Expr> }
                    AnnAssign { target: Box<Expr>, annotation: Box<Expr>, value: Option<Box<Expr>>, simple: i32 }
                    For {
                        target: Box<Expr>, iter: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt>,
                        type_comment: Option<String>
                    }
                    AsyncFor {
                        target: Box<Expr>, iter: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt>,
                        type_comment: Option<String>
                    }
                    While { test: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt> }
                    If { test: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt> }
                    With { items: Vec<WithItem>, body: Vec<Stmt>, type_comment: Option<String> }
                    AsyncWith { items: Vec<WithItem>, body: Vec<Stmt>, type_comment: Option<String> }
                    Match { subject: Box<Expr>, cases: Vec<MatchCase> }
                    Raise { exc: Option<Box<Expr>>, cause: Option<Box<Expr>> }
                    Try { body: Vec<Stmt>, handlers: Vec<Handler>, orelse: Vec<Stmt>, finalbody: Vec<Stmt> }
                    TryStar { body: Vec<Stmt>, handlers: Vec<Handler>, orelse: Vec<Stmt>, finalbody: Vec<Stmt> }
                    Assert { test: Box<Expr>, msg: Option<Box<Expr>> }
                    Import { names: Vec<Alias> }
                    ImportFrom { module: Option<Name>, names: Vec<Alias>, level: Option<i32> }
                    Global { names: Vec<Name> }
                    Nonlocal { names: Vec<Name> }
                    Expr { value: Box<Expr> }
                    Pass {}
                    Break {}
                    Continue {}
                }
                Expr ExprKind expr {
                    BoolOp { op: BoolOperator, values: Vec<Expr> }
                    NamedExpr { target: Box<Expr>, value: Box<Expr> }
                    BinOp { left: Box<Expr>, op: Operator, right: Box<Expr> }
                    UnaryOp { op: UnaryOperator, operand: Box<Expr> }
                    Lambda { args: Box<Arguments>, body: Box<Expr> }
                    IfExp { test: Box<Expr>, body: Box<Expr>, orelse: Box<Expr> }
                    Dict { keys: Vec<Option<Expr>>, values: Vec<Expr> }
                    Set { elts: Vec<Expr> }
                    ListComp { elt: Box<Expr>, generators: Vec<Comprehension> }
                    SetComp { elt: Box<Expr>, generators: Vec<Comprehension> }
                    DictComp { key: Box<Expr>, value: Box<Expr>, generators: Vec<Comprehension> }
                    GeneratorExp { elt: Box<Expr>, generators: Vec<Comprehension> }
                    Await { value: Box<Expr> }
                    Yield { value: Option<Box<Expr>> }
                    YieldFrom { value: Box<Expr> }
                    Compare { left: Box<Expr>, ops: Vec<CompareOperator>, comparators: Vec<Expr> }
                    Call { func: Box<Expr>, args: Vec<Expr>, keywords: Vec<Keyword> }
                    FormattedValue { value: Box<Expr>, conversion: i32, format_spec: Option<Box<Expr>> }
                    Interpolation { value: Box<Expr>, str: Constant, conversion: i32, format_spec: Option<Box<Expr>> }
                    JoinedStr { values: Vec<Expr> }
                    TemplateStr { values: Vec<Expr> }
                    Constant { value: Constant, kind: Option<String> }
                    Attribute { value: Box<Expr>, attr: Name, ctx: Context }
                    Subscript { value: Box<Expr>, slice: Box<Expr>, ctx: Context }
                    Starred { value: Box<Expr>, ctx: Context }
                    Name { id: Name, ctx: Context }
                    List { elts: Vec<Expr>, ctx: Context }
                    Tuple { elts: Vec<Expr>, ctx: Context }
                    Slice { lower: Option<Box<Expr>>, upper: Option<Box<Expr>>, step: Option<Box<Expr>> }
                }
                Handler HandlerKind excepthandler {
                    ExceptHandler { r#type: Option<Box<Expr>>, name: Option<Name>, body: Vec<Stmt> }
                }
                Pattern PatternKind pattern {
                    MatchValue { value: Box<Expr> }
                    MatchSingleton { value: Constant }
                    MatchSequence { patterns: Vec<Pattern> }
                    MatchMapping { keys: Vec<Expr>, patterns: Vec<Pattern>, rest: Option<Name> }
                    MatchClass {
                        cls: Box<Expr>, patterns: Vec<Pattern>, kwd_attrs: Vec<Name>, kwd_patterns: Vec<Pattern>
                    }
                    MatchStar { name: Option<Name> }
                    MatchAs { pattern: Option<Box<Pattern>>, name: Option<Name> }
                    MatchOr { patterns: Vec<Pattern> }
                }
                TypeParam TypeParamKind type_param {
                    TypeVar { name: Name, bound: Option<Box<Expr>>, default_value: Option<Box<Expr>> }
                    ParamSpec { name: Name, default_value: Option<Box<Expr>> }
                    TypeVarTuple { name: Name, default_value: Option<Box<Expr>> }
                }
            }
        }
    };
}

/// A located node met on a walk.
pub enum Node<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
    Handler(&'a Handler),
    Pattern(&'a Pattern),
    TypeParam(&'a TypeParam),
}

pub enum NodeMut<'a> {
    Stmt(&'a mut Stmt),
    Expr(&'a mut Expr),
    Handler(&'a mut Handler),
    Pattern(&'a mut Pattern),
    TypeParam(&'a mut TypeParam),
}

type Walked = crate::Result<()>;

/// Visits the nearest located nodes, in field order. A located node visits itself; its `kind` visits its children.
pub trait Walk {
    fn walk(&self, _visit: &mut dyn FnMut(Node) -> Walked) -> Walked {
        Ok(())
    }

    fn walk_mut(&mut self, _visit: &mut dyn FnMut(NodeMut) -> Walked) -> Walked {
        Ok(())
    }
}

impl Walk for Name {}
impl Walk for String {}
impl Walk for Constant {}
impl Walk for Position {}
impl Walk for i32 {}

macro_rules! walk_items {
    ($($container:ident)*) => {$(
        impl<T: Walk> Walk for $container<T> {
            fn walk(&self, visit: &mut dyn FnMut(Node) -> Walked) -> Walked {
                self.iter().try_for_each(|item| item.walk(visit))
            }

            fn walk_mut(&mut self, visit: &mut dyn FnMut(NodeMut) -> Walked) -> Walked {
                self.iter_mut().try_for_each(|item| item.walk_mut(visit))
            }
        }
    )*};
}

walk_items!(Vec Option);

impl<T: Walk> Walk for Box<T> {
    fn walk(&self, visit: &mut dyn FnMut(Node) -> Walked) -> Walked {
        (**self).walk(visit)
    }

    fn walk_mut(&mut self, visit: &mut dyn FnMut(NodeMut) -> Walked) -> Walked {
        (**self).walk_mut(visit)
    }
}

macro_rules! walk_fields {
    ($name:ident $([$($path:tt)*] { $($field:ident)* })*) => {
        impl Walk for $name {
            fn walk(&self, visit: &mut dyn FnMut(Node) -> Walked) -> Walked {
                match self { $($($path)* { $($field),* } => { $($field.walk(visit)?;)* })* }
                Ok(())
            }

            fn walk_mut(&mut self, visit: &mut dyn FnMut(NodeMut) -> Walked) -> Walked {
                match self { $($($path)* { $($field),* } => { $($field.walk_mut(visit)?;)* })* }
                Ok(())
            }
        }
    };
}

macro_rules! declare_sum {
    ($name:ident { $($variant:ident { $($field:ident: $type:ty),* })* }) => {
        #[derive(Debug)]
        pub enum $name { $($variant { $($field: $type),* }),* }
        walk_fields!($name $([Self::$variant] { $($field)* })*);
    };
}

macro_rules! declare_nodes {
    (
        choices { $($choice:ident $_choice:ident { $($option:ident)* })* }
        records { $($record:ident $_record:ident { $($field:ident: $type:ty),* })* }
        sums { $($sum:ident $_sum:ident $variants:tt)* }
        located { $($node:ident $kind:ident $_node:ident $kinds:tt)* }
    ) => {
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum $choice { $($option),* }
            impl Walk for $choice {}
        )*
        $(
            #[derive(Debug)]
            pub struct $record { $(pub $field: $type),* }
            walk_fields!($record [Self] { $($field)* });
        )*
        $(declare_sum!($sum $variants);)*
        $(
            declare_sum!($kind $kinds);

            #[derive(Debug)]
            pub struct $node {
                pub kind: $kind,
                pub position: Position,
            }

            impl Walk for $node {
                fn walk(&self, visit: &mut dyn FnMut(Node) -> Walked) -> Walked {
                    crate::recurse(|| visit(Node::$node(self)))
                }

                fn walk_mut(&mut self, visit: &mut dyn FnMut(NodeMut) -> Walked) -> Walked {
                    crate::recurse(|| visit(NodeMut::$node(self)))
                }
            }
        )*
    };
}

with_ast_table!(declare_nodes);

impl Expr {
    pub fn constant(value: Constant, position: Position) -> Expr {
        Expr { kind: ExprKind::Constant { value, kind: None }, position }
    }

    pub fn as_constant(&self) -> Option<&Constant> {
        if let ExprKind::Constant { value, .. } = &self.kind { Some(value) } else { None }
    }

    pub fn as_name(&self) -> Option<&Name> {
        if let ExprKind::Name { id, .. } = &self.kind { Some(id) } else { None }
    }

    pub fn as_starred(&self) -> Option<&Expr> {
        if let ExprKind::Starred { value, .. } = &self.kind { Some(value) } else { None }
    }

    pub fn is_starred(&self) -> bool {
        self.as_starred().is_some()
    }
}

impl Arguments {
    /// Every parameter, in the order of their slots in a frame.
    pub fn in_frame_order(&self) -> impl Iterator<Item = &Arg> {
        self.posonlyargs.iter().chain(&self.args).chain(&self.kwonlyargs).chain(&self.vararg).chain(&self.kwarg)
    }
}

impl TypeParam {
    pub fn name_and_default(&self) -> (&Name, Option<&Expr>) {
        let (TypeParamKind::TypeVar { name, default_value, .. }
        | TypeParamKind::ParamSpec { name, default_value }
        | TypeParamKind::TypeVarTuple { name, default_value }) = &self.kind;
        (name, default_value.as_deref())
    }
}

/// The text of the docstring that opens a body, and where it stands.
pub fn docstring(body: &[Stmt]) -> Option<(&[u8], Position)> {
    let StmtKind::Expr { value } = &body.first()?.kind else { return None };
    if let Constant::Str(text) = value.as_constant()? { Some((text, value.position)) } else { None }
}
