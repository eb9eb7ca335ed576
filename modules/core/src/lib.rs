//! Native modules close to the runtime.
