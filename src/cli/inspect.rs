//! The command `model`: what a model's file holds, and whether footpoint can explain it.

use candle_core::Device;

use super::terminal::print;
use crate::error::Result;
use crate::job::Files;
use crate::model::{Model, OnnxContext, describe, outline};
use crate::{Limits, disk};

#[derive(clap::Args)]
pub(super) struct Inspecting {
    /// An .onnx file, or a .safetensors file that footpoint trained
    file: String,
    /// The output to describe, where an ONNX model has several
    #[arg(long, value_name = "NAME")]
    output: Option<String>,
    /// Reads the model's one output as a measurement
    #[arg(long)]
    regression: bool,
    /// The shape of a row, where the model leaves it open, as in 3,224,224
    #[arg(long, value_name = "SIZE,…", value_delimiter = ',', value_parser = clap::value_parser!(u16).range(1..))]
    shape: Vec<u16>,
}

impl Inspecting {
    pub fn run(&self) -> Result<()> {
        let (file, limits) = (&self.file, &Limits::NATIVE);
        let bytes = disk::Disk::default().read(file, limits).map_err(|error| error.within(file))?;
        // A model that is refused still shows what it takes and gives.
        print_lines(outline(&bytes, limits).unwrap_or_default())?;
        let shape: Vec<usize> = self.shape.iter().map(|&size| size.into()).collect();
        let context = OnnxContext {
            inputs: &[],
            device: &Device::Cpu,
            limits,
            row_shape: (!shape.is_empty()).then_some(&shape),
            output: self.output.as_deref(),
            is_regression: self.regression,
            side_file: &mut |side| disk::Disk::default().read_beside(file, side, limits),
        };
        print_lines(describe(&Model::read(&bytes, context).map_err(|fault| fault.within(file))?)?)
    }
}

fn print_lines(lines: Vec<(&str, String)>) -> Result<()> {
    print(&lines.iter().map(|(label, text)| format!("{label:<10} {text}\n")).collect::<String>())
}
