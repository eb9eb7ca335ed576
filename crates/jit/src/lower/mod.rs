//! From the IR to machine code, through Cranelift.
//!
//! Cranelift's own optimizer is off: the passes have done that work with more knowledge, and it never made the
//! code faster. Slow paths are called through stubs that preserve every register, so the hot path spills nothing
//! on their account.

mod frame;
mod memory;
mod nodes;
mod reload;
mod stress;
mod tables;

use std::sync::Arc;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{
    self as clif, AbiParam, InstBuilder, Signature, StackSlot, StackSlotData, StackSlotKind, types,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
pub use memory::unpublish;
pub use stress::IS_EXIT_FORCED;
pub use tables::{Location, SavedState, Tables};

use crate::ir::{Cfg, Graph, Id, Op, Rep, SiteId};
use crate::passes::{Spill, plan_spills};
use crate::runtime::{NativeFrame, slow_paths};

/// What a graph is compiled for.
#[derive(Clone, Copy)]
pub struct Target {
    pub unit: u32,
    pub record: usize,
    pub globals: usize,
    pub is_resume: bool,
}

pub struct Compiled {
    pub address: usize,
    pub size: usize,
    pub tables: Tables,
}

/// The addresses of the register-preserving stubs. Each takes three words.
#[derive(Clone, Copy)]
struct Stubs {
    poll: usize,
    free_rarely: usize,
    refill: usize,
    make_room_to_track: usize,
}

pub struct Lowerer {
    isa: Arc<dyn TargetIsa>,
    context: Context,
    builder_context: FunctionBuilderContext,
    stubs: Option<Stubs>,
}

/// The state of lowering one graph.
struct Lowering<'a> {
    graph: &'a Graph,
    builder: FunctionBuilder<'a>,
    target: Target,
    stubs: Stubs,
    values: Vec<Option<clif::Value>>,
    spills: Vec<Option<Spill>>,
    frame: StackSlot,
    arguments: Vec<clif::Value>,
    loaded: reload::Loaded,
    /// Each site's exit, which is filled in at the end.
    exits: Vec<(SiteId, clif::Block)>,
    is_site_used: Vec<bool>,
    /// Takes a call's result, and continues in the interpreter.
    after_call: Option<clif::Block>,
    signatures: Vec<(Signature, clif::SigRef)>,
    is_cold: bool,
}

fn signature(convention: CallConv, parameters: &[clif::Type], result: Option<clif::Type>) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params.extend(parameters.iter().copied().map(AbiParam::new));
    signature.returns.extend(result.map(AbiParam::new));
    signature
}

fn clif_type(rep: Rep) -> Option<clif::Type> {
    match rep {
        Rep::Word => Some(types::I64),
        Rep::Float => Some(types::F64),
        Rep::Condition => Some(types::I8),
        Rep::Nothing => None,
    }
}

impl Lowerer {
    pub fn new() -> Self {
        let mut flags = settings::builder();
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        for (name, value) in [
            ("opt_level", "none"),
            ("enable_verifier", verifies),
            ("unwind_info", "false"),
            ("enable_alias_analysis", "false"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let isa = cranelift_native::builder()
            .and_then(|isa| isa.finish(settings::Flags::new(flags)).map_err(|_| "unsupported settings"));
        Self {
            isa: isa.expect("Cranelift supports this machine"),
            context: Context::new(),
            builder_context: FunctionBuilderContext::new(),
            stubs: None,
        }
    }

    fn publish(&mut self) -> Option<(usize, usize)> {
        let compiled = self.context.compile(&*self.isa, &mut ControlPlane::default());
        debug_assert!(compiled.is_ok(), "{compiled:?}");
        // An operation that this processor lacks would be a call into a library, and is left to the interpreter.
        let code = compiled.ok().filter(|compiled| compiled.buffer.relocs().is_empty())?.code_buffer();
        Some((memory::publish(code)?, code.len()))
    }

    fn stub(&mut self, function: usize) -> Option<usize> {
        self.context.clear();
        self.context.func.signature = signature(CallConv::PreserveAll, &[types::I64; 3], None);
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        let (block, callee) =
            (builder.create_block(), builder.import_signature(signature(CallConv::SystemV, &[types::I64; 3], None)));
        builder.append_block_params_for_function_params(block);
        builder.switch_to_block(block);
        let (arguments, function) =
            (builder.block_params(block).to_vec(), builder.ins().iconst(types::I64, function as i64));
        builder.ins().call_indirect(callee, function, &arguments);
        builder.ins().return_(&[]);
        builder.seal_all_blocks();
        builder.finalize(self.isa.frontend_config());
        Some(self.publish()?.0)
    }

    fn stubs(&mut self) -> Option<Stubs> {
        if self.stubs.is_none() {
            self.stubs = Some(Stubs {
                poll: self.stub(slow_paths::poll as *const () as usize)?,
                free_rarely: self.stub(slow_paths::free_rarely as *const () as usize)?,
                refill: self.stub(slow_paths::refill as *const () as usize)?,
                make_room_to_track: self.stub(slow_paths::make_room_to_track as *const () as usize)?,
            });
        }
        self.stubs
    }

    /// `None` if executable memory is refused.
    pub fn compile(&mut self, graph: &Graph, target: Target) -> Option<Compiled> {
        let (stubs, (spills, spill_count)) = (self.stubs()?, plan_spills(graph));
        self.context.clear();
        self.context.func.signature = signature(CallConv::SystemV, &[types::I64; 3], Some(types::I64));
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        let size = size_of::<NativeFrame>() + 8 * (graph.scratch_words + spill_count as usize);
        let mut lowering = Lowering {
            frame: builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size as u32, 3)),
            graph,
            builder,
            target,
            stubs,
            values: vec![None; graph.nodes.len()],
            spills,
            arguments: Vec::new(),
            loaded: Vec::new(),
            exits: Vec::new(),
            is_site_used: vec![false; graph.sites.len()],
            after_call: None,
            signatures: Vec::new(),
            is_cold: false,
        };
        lowering.lower_graph();
        let mut tables = Tables::of(graph, &lowering.is_site_used, |id| lowering.spill_offset(id) as u32);
        lowering.builder.seal_all_blocks();
        lowering.builder.finalize(self.isa.frontend_config());
        let (address, size) = self.publish()?;
        let marked =
            self.context.compiled_code()?.buffer.get_srclocs_sorted().iter().filter(|mark| !mark.loc.is_default());
        let mut marks: Vec<_> = marked.map(|mark| (mark.start, mark.loc.bits())).collect();
        marks.dedup_by_key(|&mut (_, site)| site);
        tables.sites_by_offset = marks.into();
        Some(Compiled { address, size, tables })
    }
}

impl Lowering<'_> {
    fn lower_graph(&mut self) {
        let (graph, cfg) = (self.graph, Cfg::of(self.graph));
        let (order, loops) = (&cfg.order, reload::loop_operands(graph, &cfg));
        let mut blocks = vec![None; graph.blocks.len()];
        for &block in order {
            let lowered = *blocks[block.index()].insert(self.builder.create_block());
            for &parameter in &graph[block].parameters {
                self.values[parameter.index()] =
                    clif_type(graph[parameter].rep).map(|ty| self.builder.append_block_param(lowered, ty));
            }
        }
        let lowered = |block: crate::ir::BlockId| blocks[block.index()].expect("a successor is reachable");
        self.enter(lowered(order[0]));
        let mut loaded_after = vec![reload::Loaded::new(); graph.blocks.len()];
        for &block in order {
            let mut incoming = cfg.forward_predecessors(block).map(|other| &loaded_after[other.index()]);
            if let Some(first) = incoming.next() {
                self.loaded.clone_from(first);
                incoming.for_each(|other| self.loaded.retain(|word| other.contains(word)));
            }
            if loops.get(&block).is_some_and(Option::is_none) {
                self.loaded.clear();
            }
            self.is_cold = graph[block].is_cold;
            self.switch_to(lowered(block), self.is_cold);
            graph[block].parameters.iter().for_each(|&parameter| self.spill_if_early(parameter));
            for &id in &graph[block].nodes {
                self.stress_guard(&graph[id]);
                if graph[id].rep != Rep::Condition && graph[id].op != Op::Pair {
                    self.preload(&graph[id].arguments);
                }
                self.values[id.index()] = self.lower_node(id);
                if reload::makes_call(&graph[id]) && !self.is_cold {
                    self.loaded.clear();
                }
                self.spill_if_early(id);
            }
            let terminator = &graph[block].terminator;
            self.preload(terminator.operands());
            terminator
                .successors()
                .iter()
                .filter_map(|next| loops.get(next)?.as_ref())
                .for_each(|used| self.preload(used));
            self.lower_terminator(terminator, lowered);
            loaded_after[block.index()] = std::mem::take(&mut self.loaded);
        }
        self.lower_exits();
    }

    fn switch_to(&mut self, block: clif::Block, is_cold: bool) {
        if is_cold {
            self.builder.set_cold_block(block);
        }
        self.builder.switch_to_block(block);
    }

    fn constant(&mut self, word: impl TryInto<i128>) -> clif::Value {
        self.builder.ins().iconst(types::I64, word.try_into().unwrap_or_default() as i64)
    }

    /// Constants, conditions and the scratch's address are made anew at each use, where they fuse with it.
    fn value(&mut self, id: Id) -> clif::Value {
        let node = &self.graph[id];
        if let Some(offset) = self.home(id) {
            return self.frame_word(offset, clif_type(node.rep).unwrap_or(types::I64));
        }
        match (self.values[id.index()], node.op, node.rep) {
            (Some(value), ..) => value,
            (_, Op::Constant, Rep::Float) => self.builder.ins().f64const(f64::from_bits(node.number as u64)),
            (_, Op::Constant, Rep::Condition) => self.builder.ins().iconst(types::I8, node.number),
            (_, Op::Constant, _) => self.constant(node.number),
            (_, Op::Scratch, _) => self.frame_address(size_of::<NativeFrame>()),
            _ => self.compute(node),
        }
    }

    fn call(
        &mut self,
        convention: CallConv,
        function: clif::Value,
        arguments: &[clif::Value],
        result: Option<clif::Type>,
    ) -> Option<clif::Value> {
        let parameters: Vec<_> = arguments.iter().map(|&argument| self.builder.func.dfg.value_type(argument)).collect();
        let wanted = signature(convention, &parameters, result);
        let known = self.signatures.iter().find(|(other, _)| *other == wanted).map(|&(_, reference)| reference);
        let reference = known
            .unwrap_or_else(|| self.signatures.push_mut((wanted.clone(), self.builder.import_signature(wanted))).1);
        let call = self.builder.ins().call_indirect(reference, function, arguments);
        self.builder.inst_results(call).first().copied()
    }

    fn call_runtime(
        &mut self,
        function: *const (),
        arguments: &[clif::Value],
        result: Option<clif::Type>,
    ) -> Option<clif::Value> {
        let function = self.constant(function as usize);
        self.call(CallConv::SystemV, function, arguments, result)
    }

    fn call_stub(&mut self, stub: usize, arguments: &[clif::Value]) {
        let stub = self.constant(stub);
        let arguments: Vec<_> = arguments.iter().copied().chain([stub; 3]).take(3).collect();
        self.call(CallConv::PreserveAll, stub, &arguments, None);
    }
}
