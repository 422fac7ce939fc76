//! The settings of `report`.

use super::Bearing::{Extras, Input};
use super::ExplainTask;
use super::Owner::{Data, Model, View};
use super::declare::settings;

settings! {
    /// The figures and tables for a paper.
    pub struct ReportTask under "The report" {
        /// Saved .json results of explain, in place of a run: one, its shards, or one for each model.
        pub results: Vec<String> => RESULTS: Data.flag("results", "FILE", Input),
        /// One or more .onnx or .safetensors files, such as folds or seeds. Without any, a model is trained first.
        pub models: Vec<String> => MODELS: Model.flag("model", "FILE", Input),
        /// The column that has each row's fold. The first model explains the fold that sorts first, and so on, and none
        /// may have been trained on its fold.
        pub fold: Option<String> => FOLD: Data.flag("fold", "COLUMN", Extras),
        /// Columns that divide the rows into subgroups. They need not be features. A number with many values is cut into thirds.
        pub by: Vec<String> => BY: Data.flag("by", "COLUMN,…", Extras),
        /// Leaves out every single row, and every group of fewer than 5.
        pub aggregate: bool => AGGREGATE: View.switch("aggregate", Extras),
        /// How to explain. Its `ids` are the rows to show one by one, and do not narrow the rest of the report.
        pub explain: ExplainTask,
    }
}
