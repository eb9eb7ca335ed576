//! Walks the tree, recording blocks and how they use names, and rejects constructs that are out of place.

use super::usage::*;
use super::{Block, BlockId, BlockKind, Key, Role, Scope, Symbol, SymbolTable, key};
use crate::ast::*;
use crate::error::fail;
use crate::prepare::{future_imports, future_names};
use crate::{Result, flags};
use std::rc::Rc;

pub fn collect(tree: &Mod, flags: u32) -> Result<SymbolTable> {
    let mut table = SymbolTable::default();
    table.blocks.push(Block { kind: BlockKind::Module, name: "top".into(), ..Block::default() });
    let last_future = future_imports(tree).last().map(|(statement, _)| statement.position);
    let mut collector =
        Collector { table, flags, last_future, class: None, open: Vec::new(), current: Open::default() };
    collector.visit(tree)?;
    Ok(collector.table)
}

/// A block being walked, and where in it the walk is.
#[derive(Clone, Copy, Default)]
struct Open {
    id: BlockId,
    in_conditional: bool,
    in_comprehension_target: bool,
    in_comprehension_iterable: bool,
    in_unevaluated_annotation: bool,
    /// What to call a type variable block in messages.
    description: &'static str,
}

struct Collector {
    table: SymbolTable,
    flags: u32,
    last_future: Option<Position>,
    class: Option<Name>,
    open: Vec<Open>,
    current: Open,
}

impl Collector {
    fn block(&mut self) -> &mut Block {
        &mut self.table.blocks[self.current.id]
    }

    fn mangle(&self, name: &Name) -> Name {
        self.table.blocks[self.current.id].mangle(self.class.as_ref(), name)
    }

    fn visit(&mut self, nodes: &dyn Walk) -> Result<()> {
        nodes.walk(&mut |node| match node {
            Node::Stmt(statement) => self.statement(statement),
            Node::Expr(expression) => self.expression(expression),
            Node::Pattern(pattern) => self.pattern(pattern),
            Node::TypeParam(param) => self.type_param(param),
            Node::Handler(Handler { kind: HandlerKind::ExceptHandler { r#type, name, body }, position }) => {
                self.visit(r#type)?;
                name.iter().try_for_each(|name| self.define(name, LOCAL, *position))?;
                self.visit(body)
            }
        })
    }

    fn enter(&mut self, kind: BlockKind, name: Name, key: Option<Key>, position: Position) {
        let (id, parent) = (self.table.blocks.len(), self.current.id);
        let becomes_strings = kind == BlockKind::Annotation && self.flags & flags::FUTURE_ANNOTATIONS != 0;
        let outer = self.block();
        if !becomes_strings {
            outer.children.push(id);
        }
        let block = Block {
            kind,
            name,
            line: position.line,
            parent: Some(parent),
            is_nested: outer.is_nested || outer.is_function_like(),
            is_method: kind == BlockKind::Function && outer.kind == BlockKind::Class,
            mangled_names: outer.mangled_names.clone().filter(|_| kind != BlockKind::Class),
            ..Block::default()
        };
        let sees_class = (outer.kind == BlockKind::Class || outer.sees_class_scope) && !becomes_strings;
        self.table.blocks.push(block);
        self.table.by_node.extend(key.map(|key| (key, id)));
        self.resume(id);
        if matches!(kind, BlockKind::Annotation | BlockKind::TypeAlias | BlockKind::TypeVariable) {
            self.implicit(".format", PARAM | USE);
        }
        if sees_class && !matches!(kind, BlockKind::Function | BlockKind::Class) {
            self.block().sees_class_scope = true;
            self.implicit("__classdict__", USE);
        }
    }

    fn resume(&mut self, id: BlockId) {
        self.open.push(self.current);
        self.current =
            Open { id, in_comprehension_iterable: self.current.in_comprehension_iterable, ..Open::default() };
    }

    fn leave(&mut self) {
        self.current = self.open.pop().expect("a block was entered");
    }

    fn record(&mut self, id: BlockId, name: Name, how: u16) {
        let block = &mut self.table.blocks[id];
        if how & PARAM != 0 {
            block.parameters.push(name.clone());
        }
        block.symbols.entry(name).or_insert(Symbol { usage: 0, scope: Scope::Unknown }).usage |= how;
    }

    fn implicit(&mut self, name: &str, how: u16) {
        self.record(self.current.id, name.into(), how);
    }

    fn define(&mut self, name: &Name, mut how: u16, position: Position) -> Result<()> {
        if how & BOUND != 0 {
            check_assignable(name, Context::Store, position)?;
        }
        let mangled = self.mangle(name);
        if how & (PARAM | TYPE_PARAM) != 0 || self.current.in_comprehension_target {
            let earlier = self.block().usage(&mangled);
            if how & earlier & PARAM != 0 {
                return fail(position, format!("duplicate argument '{name}' in function definition"));
            }
            if how & earlier & TYPE_PARAM != 0 {
                return fail(position, format!("duplicate type parameter '{name}'"));
            }
            if self.current.in_comprehension_target && how & LOCAL != 0 {
                if earlier & (GLOBAL | NONLOCAL) != 0 {
                    return fail(
                        position,
                        format!("comprehension inner loop cannot rebind assignment expression target '{name}'"),
                    );
                }
                how |= COMPREHENSION_TARGET;
            }
        }
        if how & GLOBAL != 0 {
            self.record(0, mangled.clone(), how);
        }
        self.record(self.current.id, mangled, how);
        Ok(())
    }

    fn declare(&mut self, name: &Name, how: u16, position: Position) -> Result<()> {
        let mangled = self.mangle(name);
        self.block().declarations.push((mangled, position));
        self.define(name, how, position)
    }

    fn statement(&mut self, statement: &Stmt) -> Result<()> {
        use StmtKind::*;
        let position = statement.position;
        let body_key = Some(key(statement, Role::Body));
        match &statement.kind {
            FunctionDef { name, args, body, decorator_list, returns, type_params, .. }
            | AsyncFunctionDef { name, args, body, decorator_list, returns, type_params, .. } => {
                self.define(name, LOCAL, position)?;
                self.visit(&args.defaults)?;
                self.visit(&args.kw_defaults)?;
                self.visit(decorator_list)?;
                self.generic(statement, name, type_params, |this| {
                    this.signature(statement, args, returns)?;
                    this.enter(BlockKind::Function, name.clone(), body_key, position);
                    this.block().is_coroutine = matches!(statement.kind, AsyncFunctionDef { .. });
                    this.function_body(args, body)
                })
            }
            ClassDef { name, bases, keywords, body, decorator_list, type_params } => {
                self.define(name, LOCAL, position)?;
                self.visit(decorator_list)?;
                let outer = self.class.clone();
                self.generic(statement, name, type_params, |this| {
                    this.visit(bases)?;
                    this.keywords(keywords)?;
                    this.enter(BlockKind::Class, name.clone(), body_key, position);
                    this.class = Some(name.clone());
                    if !type_params.is_empty() {
                        this.implicit("__type_params__", LOCAL);
                        this.implicit(".type_params", USE);
                    }
                    this.visit(body).map(|()| this.leave())
                })?;
                self.class = outer;
                Ok(())
            }
            TypeAlias { name, type_params, value } => {
                self.visit(name)?;
                let name = name.as_name().cloned().unwrap_or_default();
                self.generic(statement, &name, type_params, |this| {
                    this.enter(BlockKind::TypeAlias, name.clone(), body_key, position);
                    this.visit(value).map(|()| this.leave())
                })
            }
            AnnAssign { target, annotation, value, simple } => {
                match target.as_name() {
                    Some(name) => {
                        self.annotated_name(name, *simple != 0, value.is_some(), position, target.position)?
                    }
                    None => self.visit(target)?,
                }
                self.variable_annotation(annotation)?;
                self.visit(value)
            }
            Import { names } | ImportFrom { names, .. } => {
                names.iter().try_for_each(|alias| self.alias(alias))?;
                let is_late = |last: Position| (position.line, position.column) > (last.end_line, last.end_column);
                if future_names(statement).is_some() && self.last_future.is_none_or(is_late) {
                    return fail(position, "from __future__ imports must occur at the beginning of the file");
                }
                Ok(())
            }
            Global { names } => names.iter().try_for_each(|name| self.declaration(name, GLOBAL, position)),
            Nonlocal { names } => names.iter().try_for_each(|name| self.declaration(name, NONLOCAL, position)),
            For { .. }
            | AsyncFor { .. }
            | While { .. }
            | If { .. }
            | With { .. }
            | AsyncWith { .. }
            | Match { .. }
            | Try { .. }
            | TryStar { .. } => {
                match statement.kind {
                    AsyncFor { .. } => self.require_coroutine("'async for' outside async function", position)?,
                    AsyncWith { .. } => self.require_coroutine("'async with' outside async function", position)?,
                    _ => {}
                }
                let outer = std::mem::replace(&mut self.current.in_conditional, true);
                self.visit(&statement.kind)?;
                self.current.in_conditional = outer;
                Ok(())
            }
            kind => self.visit(kind),
        }
    }

    fn function_body(&mut self, args: &Arguments, body: &dyn Walk) -> Result<()> {
        args.in_frame_order().try_for_each(|arg| self.define(&arg.arg, PARAM, arg.position))?;
        self.visit(body).map(|()| self.leave())
    }

    /// Runs `inside` within the block of a definition's type parameters, if it has any.
    fn generic(
        &mut self,
        owner: &Stmt,
        name: &Name,
        params: &Vec<TypeParam>,
        inside: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if params.is_empty() {
            return inside(self);
        }
        self.enter(BlockKind::TypeParameters, name.clone(), Some(key(owner, Role::TypeParameters)), owner.position);
        match &owner.kind {
            StmtKind::ClassDef { .. } => {
                self.implicit(".type_params", LOCAL | USE);
                self.implicit(".generic_base", LOCAL | USE);
                self.class = Some(name.clone());
                self.block().mangled_names =
                    Some(Rc::new(params.iter().map(|param| param.name_and_default().0.clone()).collect()));
            }
            StmtKind::FunctionDef { args, .. } | StmtKind::AsyncFunctionDef { args, .. } => {
                self.implicit(".defaults", PARAM);
                if args.kw_defaults.iter().any(Option::is_some) {
                    self.implicit(".kwdefaults", PARAM);
                }
            }
            _ => {}
        }
        self.visit(params)?;
        inside(self).map(|()| self.leave())
    }

    fn type_param(&mut self, param: &TypeParam) -> Result<()> {
        let (name, default) = param.name_and_default();
        self.define(name, TYPE_PARAM | LOCAL, param.position)?;
        if &**name == "__classdict__" {
            return fail(param.position, "reserved name '__classdict__' cannot be used for type parameter");
        }
        let (bound, default_description) = match &param.kind {
            TypeParamKind::TypeVar { bound, .. } => (bound.as_deref(), "a TypeVar default"),
            TypeParamKind::ParamSpec { .. } => (None, "a ParamSpec default"),
            TypeParamKind::TypeVarTuple { .. } => (None, "a TypeVarTuple default"),
        };
        let has_constraints = matches!(bound, Some(Expr { kind: ExprKind::Tuple { .. }, .. }));
        let bound_description = if has_constraints { "a TypeVar constraint" } else { "a TypeVar bound" };
        for (expression, description) in [(bound, bound_description), (default, default_description)] {
            let Some(expression) = expression else { continue };
            self.enter(
                BlockKind::TypeVariable,
                name.clone(),
                Some(key(expression, Role::TypeVariable)),
                expression.position,
            );
            self.current.description = description;
            self.visit(expression)?;
            self.leave();
        }
        Ok(())
    }

    fn signature(&mut self, function: &Stmt, args: &Arguments, returns: &Option<Box<Expr>>) -> Result<()> {
        self.enter(
            BlockKind::Annotation,
            "__annotate__".into(),
            Some(key(function, Role::Signature)),
            function.position,
        );
        args.in_frame_order().try_for_each(|arg| self.visit(&arg.annotation))?;
        self.visit(returns).map(|()| self.leave())
    }

    fn annotated_name(
        &mut self,
        name: &Name,
        simple: bool,
        has_value: bool,
        statement: Position,
        target: Position,
    ) -> Result<()> {
        check_assignable(name, Context::Store, target)?;
        let mangled = self.mangle(name);
        let earlier = self.block().usage(&mangled);
        if earlier & (GLOBAL | NONLOCAL) != 0 && self.current.id != 0 && simple {
            let keyword = if earlier & GLOBAL != 0 { "global" } else { "nonlocal" };
            return fail(statement, format!("annotated name '{name}' can't be {keyword}"));
        }
        match (simple, has_value) {
            (true, _) => self.define(name, ANNOTATED | LOCAL, target),
            (false, true) => self.define(name, LOCAL, target),
            (false, false) => Ok(()),
        }
    }

    fn variable_annotation(&mut self, annotation: &Expr) -> Result<()> {
        let (owner, kind) = (self.current.id, self.block().kind);
        self.block().has_annotations = true;
        if kind == BlockKind::Module || (kind == BlockKind::Class && self.current.in_conditional) {
            self.block().has_conditional_annotations = true;
            self.implicit("__conditional_annotations__", USE);
        }
        match self.block().annotation_block {
            Some(id) => self.resume(id),
            None => self.enter(BlockKind::Annotation, "__annotate__".into(), None, annotation.position),
        }
        self.table.blocks[owner].annotation_block = Some(self.current.id);
        self.current.in_unevaluated_annotation = kind == BlockKind::Function;
        self.visit(annotation).map(|()| self.leave())
    }

    fn alias(&mut self, alias: &Alias) -> Result<()> {
        let name = alias.asname.as_ref().unwrap_or(&alias.name);
        match name.split_once('.') {
            Some((package, _)) => self.define(&package.into(), IMPORT, alias.position),
            None if &**name != "*" => self.define(name, IMPORT, alias.position),
            None if self.current.id != 0 => fail(alias.position, "import * only allowed at module level"),
            None => Ok(()),
        }
    }

    fn declaration(&mut self, name: &Name, how: u16, position: Position) -> Result<()> {
        let keyword = if how == GLOBAL { "global" } else { "nonlocal" };
        let mangled = self.mangle(name);
        let message = match self.block().usage(&mangled) {
            earlier if earlier & PARAM != 0 => format!("name '{name}' is parameter and {keyword}"),
            earlier if earlier & USE != 0 => format!("name '{name}' is used prior to {keyword} declaration"),
            earlier if earlier & ANNOTATED != 0 => format!("annotated name '{name}' can't be {keyword}"),
            earlier if earlier & LOCAL != 0 => format!("name '{name}' is assigned to before {keyword} declaration"),
            _ => return self.declare(name, how, position),
        };
        fail(position, message)
    }

    fn allows_top_level_await(&self) -> bool {
        self.current.id == 0 && self.flags & flags::ALLOW_TOP_LEVEL_AWAIT != 0
    }

    fn require_coroutine(&mut self, message: &str, position: Position) -> Result<()> {
        let allowed = self.allows_top_level_await();
        self.block().is_coroutine |= allowed;
        if self.block().is_coroutine { Ok(()) } else { fail(position, message) }
    }

    fn keywords(&mut self, keywords: &Vec<Keyword>) -> Result<()> {
        for keyword in keywords {
            keyword.arg.iter().try_for_each(|name| check_assignable(name, Context::Store, keyword.position))?;
        }
        self.visit(keywords)
    }

    /// Lazily evaluated blocks cannot suspend or bind names.
    fn forbid_in_lazy_block(&mut self, what: &str, position: Position) -> Result<()> {
        let place = match self.block().kind {
            BlockKind::Annotation => "an annotation",
            BlockKind::TypeVariable => self.current.description,
            BlockKind::TypeAlias => "a type alias",
            BlockKind::TypeParameters => "the definition of a generic",
            _ => return Ok(()),
        };
        fail(position, format!("{what} expression cannot be used within {place}"))
    }

    fn expression(&mut self, expression: &Expr) -> Result<()> {
        use ExprKind::*;
        let position = expression.position;
        match &expression.kind {
            Name { .. } if self.current.in_unevaluated_annotation => Ok(()),
            Name { id, ctx: Context::Load } => {
                self.define(id, USE, position)?;
                if &**id == "super" && self.block().is_function_like() {
                    self.implicit("__class__", USE);
                }
                Ok(())
            }
            Name { id, ctx } => check_assignable(id, *ctx, position).and_then(|()| self.define(id, LOCAL, position)),
            Attribute { value, attr, ctx } => check_assignable(attr, *ctx, position).and_then(|()| self.visit(value)),
            Call { func, args, keywords } => {
                self.visit(func)?;
                self.visit(args)?;
                self.keywords(keywords)
            }
            NamedExpr { target, value } => {
                self.forbid_in_lazy_block("named", position)?;
                if self.current.in_comprehension_iterable {
                    return fail(
                        position,
                        "assignment expression cannot be used in a comprehension iterable expression",
                    );
                }
                if let (Some(name), Some(_)) = (target.as_name(), self.block().comprehension) {
                    self.bind_outside_comprehension(name, target.position)?;
                }
                self.visit(value).and_then(|()| self.visit(target))
            }
            Lambda { args, body } => {
                self.visit(&args.defaults)?;
                self.visit(&args.kw_defaults)?;
                self.enter(BlockKind::Function, "lambda".into(), Some(key(expression, Role::Body)), position);
                self.function_body(args, body)
            }
            GeneratorExp { elt, generators } => {
                self.comprehension(expression, "genexpr", "generator expression", generators, &[elt])
            }
            ListComp { elt, generators } => {
                self.comprehension(expression, "listcomp", "list comprehension", generators, &[elt])
            }
            SetComp { elt, generators } => {
                self.comprehension(expression, "setcomp", "set comprehension", generators, &[elt])
            }
            DictComp { key, value, generators } => {
                self.comprehension(expression, "dictcomp", "dict comprehension", generators, &[value, key])
            }
            Yield { .. } | YieldFrom { .. } => {
                self.forbid_in_lazy_block("yield", position)?;
                self.visit(&expression.kind)?;
                self.block().is_generator = true;
                self.block().comprehension.map_or(Ok(()), |what| fail(position, format!("'yield' inside {what}")))
            }
            Await { value } => {
                self.forbid_in_lazy_block("await", position)?;
                if self.block().comprehension.is_some() {
                    self.block().is_coroutine = true;
                }
                let in_function = self.block().is_function_like();
                self.require_coroutine(
                    if in_function { "'await' outside async function" } else { "'await' outside function" },
                    position,
                )?;
                self.visit(value)
            }
            kind => self.visit(kind),
        }
    }

    /// Declares the target of `:=` in the block around the comprehensions.
    fn bind_outside_comprehension(&mut self, name: &Name, position: Position) -> Result<()> {
        let mangled = self.mangle(name);
        for id in self.open.iter().chain([&self.current]).rev().map(|open| open.id).collect::<Vec<_>>() {
            let block = &self.table.blocks[id];
            let earlier = block.usage(&mangled);
            let place = match block.kind {
                _ if earlier & COMPREHENSION_TARGET != 0 => {
                    return fail(
                        position,
                        format!("assignment expression cannot rebind comprehension iteration variable '{name}'"),
                    );
                }
                _ if block.comprehension.is_some() => continue,
                BlockKind::Annotation => continue,
                BlockKind::Function | BlockKind::Module => {
                    let is_global = id == 0 || earlier & GLOBAL != 0;
                    self.declare(name, if is_global { GLOBAL } else { NONLOCAL }, position)?;
                    self.record(id, mangled, if id == 0 { GLOBAL } else { LOCAL });
                    break;
                }
                BlockKind::Class => "in a class body",
                BlockKind::TypeParameters => "within the definition of a generic",
                BlockKind::TypeAlias => "in a type alias",
                BlockKind::TypeVariable => "in a TypeVar bound",
            };
            return fail(position, format!("assignment expression within a comprehension cannot be used {place}"));
        }
        Ok(())
    }

    fn iterable(&mut self, iterable: &Expr) -> Result<()> {
        let outer = std::mem::replace(&mut self.current.in_comprehension_iterable, true);
        self.visit(iterable)?;
        self.current.in_comprehension_iterable = outer;
        Ok(())
    }

    fn comprehension(
        &mut self,
        whole: &Expr,
        name: &str,
        description: &'static str,
        clauses: &[Comprehension],
        results: &[&Expr],
    ) -> Result<()> {
        self.iterable(&clauses[0].iter)?;
        self.enter(BlockKind::Function, name.into(), Some(key(whole, Role::Body)), whole.position);
        self.block().comprehension = Some(description);
        self.implicit(".0", PARAM);
        for (index, clause) in clauses.iter().enumerate() {
            self.current.in_comprehension_target = true;
            self.visit(&clause.target)?;
            self.current.in_comprehension_target = false;
            if index > 0 {
                self.iterable(&clause.iter)?;
            }
            self.visit(&clause.ifs)?;
            self.block().is_coroutine |= clause.is_async != 0;
        }
        results.iter().try_for_each(|result| self.visit(*result))?;
        let is_generator = matches!(whole.kind, ExprKind::GeneratorExp { .. });
        self.block().is_generator = is_generator;
        let awaits = self.block().is_coroutine && !is_generator;
        self.leave();
        if awaits {
            let block = self.block();
            block.is_coroutine |= block.comprehension.is_some();
            self.require_coroutine("asynchronous comprehension outside of an asynchronous function", whole.position)?;
        }
        Ok(())
    }

    fn pattern(&mut self, pattern: &Pattern) -> Result<()> {
        self.visit(&pattern.kind)?;
        match &pattern.kind {
            PatternKind::MatchStar { name: Some(name) }
            | PatternKind::MatchAs { name: Some(name), .. }
            | PatternKind::MatchMapping { rest: Some(name), .. } => self.define(name, LOCAL, pattern.position),
            PatternKind::MatchClass { kwd_attrs, kwd_patterns, .. } => kwd_attrs
                .iter()
                .zip(kwd_patterns)
                .try_for_each(|(name, pattern)| check_assignable(name, Context::Store, pattern.position)),
            _ => Ok(()),
        }
    }
}

fn check_assignable(name: &str, context: Context, position: Position) -> Result<()> {
    match (name, context) {
        ("__debug__", Context::Store) => fail(position, "cannot assign to __debug__"),
        ("__debug__", Context::Del) => fail(position, "cannot delete __debug__"),
        _ => Ok(()),
    }
}
