//! Maps of wide data: UMAP, and DeepView (Schulz, Hinder and Hammer, 2020), which also colours the map by the model.

mod distance;
mod embedding;
mod inverse;
mod umap;

pub(crate) use embedding::Embedding;
pub(crate) use inverse::InverseMap;
