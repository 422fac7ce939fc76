//! The tests of the library and the command line, in one binary so that they link once.

#![cfg(not(target_arch = "wasm32"))]

mod advice;
mod arrays;
mod axioms;
mod batches;
mod cli;
#[cfg(target_os = "linux")]
mod cluster;
mod contrast;
mod contrast_maps;
mod counterfactuals;
mod damage;
mod edges;
mod encodings;
mod explainer;
mod feeding;
mod foot_point;
mod formats;
#[cfg(feature = "cuda")]
mod gpu;
mod graphs;
mod images;
mod integral;
mod jobs;
mod layers;
mod maps;
mod messages;
mod methods;
mod model_advice;
mod onnx;
mod oversize;
mod pipelines;
mod reading;
mod reports;
mod scores;
mod search;
mod shell;
mod simplex;
mod spellings;
mod summaries;
mod support;
mod tables;
mod training;
mod truth;
