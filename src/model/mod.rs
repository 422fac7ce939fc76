//! Classifiers: the trait that the methods see, networks with their own backward pass, and model files.

mod any;
mod architecture;
mod batches;
mod classifier;
#[cfg(not(target_arch = "wasm32"))]
mod description;
mod file;
mod formats;
pub(crate) mod gpu;
mod kernels;
mod layer;
mod named;
mod network;
mod onnx;
mod piecewise;
mod propagation;
mod slopes;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod variants;

pub(crate) use any::{AnyClassifier, AnyModel};
pub(crate) use architecture::{Architecture, Block};
pub(crate) use classifier::check_rows;
pub use classifier::{ClassPair, Classifier, Hints, ModuleClassifier};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use description::describe;
pub(crate) use gpu::Stretch;
pub(crate) use kernels::{filled_in_chunks, vectorized, with_values};
#[cfg(all(test, not(target_arch = "wasm32")))]
pub(crate) use layer::Engine;
pub(crate) use layer::Nonlinearity;
pub use named::Model;
pub(crate) use named::{ChosenOutput, Declared, Origin};
pub use network::Network;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use onnx::outline;
pub(crate) use onnx::{OnnxContext, only_graph};
pub(crate) use piecewise::{Piecewise, Vertex};
#[doc(hidden)]
pub use slopes::{Flaw, Probe};
pub(crate) use variants::Unit;
