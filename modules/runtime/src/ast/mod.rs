//! `_ast`: the node classes, generated from the compiler's table, and conversion of whole trees.

mod convert;
mod node;

use std::cell::OnceCell;

use convert::{Converter, Description, Field};
use node::Node;
use rustc_hash::FxHashMap;
use scoria_compiler::ast::Mod;
use scoria_compiler::{Mode, flags as compile_flags};
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_ast",
    doc: "The classes of syntax tree nodes.",
    classes: &[Node::class],
    initialize: |vm, module| {
        Classes::get(vm)?.by_name.iter().for_each(|(name, class)| module.add(name, &class.class));
        module.add("PyCF_ALLOW_TOP_LEVEL_AWAIT", compile_flags::ALLOW_TOP_LEVEL_AWAIT);
        module.add("PyCF_ONLY_AST", compile_flags::ONLY_AST);
        module.add("PyCF_TYPE_COMMENTS", compile_flags::TYPE_COMMENTS);
        module.add("PyCF_OPTIMIZED_AST", compile_flags::OPTIMIZED_AST);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

const POSITION: [&str; 4] = ["lineno", "col_offset", "end_lineno", "end_col_offset"];

/// One row of the table. Bases come before their subclasses.
struct Spec {
    name: &'static str,
    base: Option<&'static str>,
    fields: Vec<(&'static str, Description)>,
    /// Only for the abstract base of a sum.
    is_abstract: bool,
    has_position: bool,
}

impl Spec {
    fn signature(&self) -> String {
        let fields: Vec<_> =
            self.fields.iter().map(|(name, field)| format!("{}{} {name}", field.name, field.suffix)).collect();
        if fields.is_empty() { self.name.to_owned() } else { format!("{}({})", self.name, fields.join(", ")) }
    }

    fn documentation(&self, specs: &[Spec]) -> String {
        if !self.is_abstract {
            return self.signature();
        }
        let members: Vec<_> = specs.iter().filter(|spec| spec.base == Some(self.name)).collect();
        let is_choice = members.iter().all(|member| member.fields.is_empty());
        let separator = if is_choice { " | ".to_owned() } else { format!("\n{} | ", " ".repeat(self.name.len())) };
        format!(
            "{} = {}",
            self.name,
            members.iter().map(|member| member.signature()).collect::<Vec<_>>().join(&separator)
        )
    }

    fn has_optional_end(&self) -> bool {
        self.has_position && !matches!(self.name, "pattern" | "type_param")
    }
}

struct NodeClass {
    class: Ref<Type>,
    /// The instance that parsed trees share, if the class has no fields.
    shared: Value,
}

#[derive(Default)]
struct Classes {
    by_name: FxHashMap<&'static str, NodeClass>,
    concrete_names: FxHashMap<usize, &'static str>,
}

static CLASSES: Global<OnceCell<Classes>> = Global::new(OnceCell::new());

impl Classes {
    fn get(vm: &Vm) -> PyResult<&'static Classes> {
        match CLASSES.get() {
            Some(classes) => Ok(classes),
            None => Classes::create(vm).map(|classes| CLASSES.get_or_init(|| classes)),
        }
    }

    fn create(vm: &Vm) -> PyResult<Classes> {
        let names = |names: &mut dyn Iterator<Item = &str>| {
            Tuple::from_vec(names.map(|name| Str::intern(name).into()).collect())
        };
        ["_fields", "__match_args__", "_attributes"]
            .into_iter()
            .for_each(|name| Node::class().dict().define(name, Tuple::empty()));
        // Tools that walk trees give every node a default attribute this way.
        Node::class().set_flag(flags::IMMUTABLETYPE, false);
        let (specs, mut classes) = (convert::specs(), Classes::default());
        for spec in &specs {
            let base = spec.base.map_or(Node::class(), |base| &classes.by_name[base].class);
            let class = scoria_object::new_class(vm, &format!("ast.{}", spec.name), &[base], |dict| {
                let fields = names(&mut spec.fields.iter().map(|(name, _)| *name));
                dict.define("_fields", &fields);
                dict.define("__match_args__", fields);
                dict.define("__doc__", spec.documentation(&specs));
                if spec.base.is_none() {
                    dict.define("_attributes", names(&mut POSITION.into_iter().filter(|_| spec.has_position)));
                }
                let optional = spec.fields.iter().filter(|(_, field)| field.suffix == "?").map(|(name, _)| name);
                optional
                    .chain(POSITION[2..].iter().filter(|_| spec.has_optional_end()))
                    .for_each(|name| dict.define(name, ()));
            })?;
            classes.concrete_names.extend((!spec.is_abstract).then_some((class.address(), spec.name)));
            classes.by_name.insert(spec.name, NodeClass { shared: Node::blank(&class).into(), class });
        }
        for spec in specs.iter().filter(|spec| !spec.is_abstract) {
            let (types, class) = (Dict::new(), classes.by_name[spec.name].class.value());
            for (name, field) in &spec.fields {
                types.define(name, classes.annotation(vm, field)?);
            }
            vm.set_attr(class, intern!("_field_types"), types.value())?;
            vm.set_attr(class, intern!("__annotations__"), types.value())?;
        }
        Ok(classes)
    }

    fn annotation(&self, vm: &Vm, field: &Description) -> PyResult {
        let class = match field.name {
            "identifier" | "string" => Str::class(),
            "int" => Int::class(),
            "constant" => Type::object(),
            name => &self.by_name[name].class,
        };
        match field.suffix {
            "" => Ok(class.to_value()),
            "?" => vm.binary(&class.as_value(), &Value::none(), BinaryOp::Or),
            _ => vm.get_item(&List::class().as_value(), &class.as_value()),
        }
    }
}

pub fn is_node(value: &Value) -> bool {
    value.is_a::<Node>()
}

pub fn export(vm: &Vm, tree: &Mod) -> PyResult {
    Ok(tree.export(&Converter::new(vm)?))
}

pub fn check_mode(vm: &Vm, tree: &Value, mode: Mode) -> PyResult<()> {
    let converter = Converter::new(vm)?;
    let expected = ["Module", "Expression", "Interactive", "FunctionType"][mode as usize];
    if converter.concrete_name(tree) != expected {
        return raise!(vm, TypeError, "expected {expected} node, got {}", tree.class().short_name());
    }
    Ok(())
}

/// Reads and validates a tree for `compile`.
pub fn import(vm: &Vm, tree: &Value, mode: Mode) -> PyResult<Mod> {
    check_mode(vm, tree, mode)?;
    let tree = Mod::import(&Converter::new(vm)?, tree)?;
    match scoria_compiler::validate(&tree) {
        Ok(()) => Ok(tree),
        Err(error) => {
            scoria_compiler::discard(tree);
            Err(crate::source::raise(vm, &error, Str::empty()))
        }
    }
}
