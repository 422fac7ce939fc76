//! How to read a user's files.

use serde::{Deserialize, Serialize};

/// What to do with a missing value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missing {
    /// Stop, and name its place
    #[default]
    Refuse,
    /// Leave its row out
    Drop,
    /// Use the column's median, or its most frequent category
    Fill,
}

/// The mark before a number's decimals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// Options for tables, arrays and images. The default suits a clean file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The column, or the array of an `.npz`, that holds the classes. Without it, `label` or `y` is used if it exists.
    pub label: Option<String>,
    /// The column that names each row. Results carry it.
    pub id: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns to one-hot encode although they look like numbers.
    pub categories: Vec<String>,
    /// What to do with a missing value.
    pub missing: Missing,
    /// Needed only where a file leaves it open, as `1,234` does.
    pub decimal: Option<Decimal>,
    /// The height and width to which images are resized.
    pub resize: Option<[u32; 2]>,
    /// The value of a white pixel. Without it, 1.
    pub pixel_max: Option<f32>,
    /// Whether a table's first line is a row of data. Its columns are then named by position.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_header: bool,
    /// Values that stand for a missing one: `999` in any column, or `age=999` in one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_codes: Vec<String>,
    /// Whether to turn each image upright, as its EXIF orientation asks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exif_orientation: bool,
}
