//! The settings that say how the data is read or drawn.

use super::Bearing::{Input, Numbers};
use super::Owner::Data;
use super::declare::settings;
use super::{Decimal, Missing};

settings! {
    /// Options for tables, arrays and images. The default suits a clean file.
    pub struct ReadOptions under "Reading data" {
        /// The column, or the array of an .npz file, that holds the classes. By default it is "label" or "y", if there is one.
        /// For a model with several labels or quantities, it is a list with one column for each.
        pub label: Option<String> => LABEL: Data.flag("label", "COLUMN", Numbers),
        /// A column that names each row. Results carry it.
        pub id: Option<String> => ID: Data.flag("id", "COLUMN", Numbers),
        /// The column that has each row's scan or image, as a path from the table's folder. Or a path with columns in
        /// braces, such as {participant_id}/anat/T1w.nii.gz. A list, such as t1,flair, gives a scan's channels.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub files: Option<String> => FILES: Data.flag("files", "COLUMN", Numbers),
        /// Columns to leave out.
        pub ignore: Vec<String> => IGNORE: Data.flag("ignore", "COLUMN,…", Numbers),
        /// Columns to one-hot encode although they look like numbers.
        pub categories: Vec<String> => CATEGORY: Data.flag("category", "COLUMN,…", Numbers),
        /// What to do with a missing value.
        pub missing: Missing => MISSING: Data.flag("missing", "MISSING", Numbers),
        /// The decimal mark, where a file leaves it open, as 1,234 does.
        pub decimal: Option<Decimal> => DECIMAL: Data.flag("decimal", "DECIMAL", Numbers),
        /// The height and width to which images are resized.
        pub resize: Option<[u32; 2]> => RESIZE: Data.flag("resize", "HxW", Numbers),
        /// The value of a white pixel. By default it is 1.
        pub pixel_max: Option<f32> => PIXEL_MAX: Data.flag("pixel-max", "VALUE", Numbers),
        /// The letters of one-hot sequences, in the model's order. By default they are ACGT.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub alphabet: Option<String> => ALPHABET: Data.flag("alphabet", "LETTERS", Numbers),
        /// Reads a table's first line as a row of data, and names the columns x1, x2 and so on.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub no_header: bool => NO_HEADER: Data.switch("no-header", Numbers),
        /// Values that stand for a missing one: 999 in any column, or age=999 in one.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub missing_codes: Vec<String> => MISSING_CODES: Data.flag("missing-codes", "CODE,…", Numbers).signed(),
        /// Takes numbers for real values although they look like codes for missing ones, or like ids.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub keep_codes: bool => KEEP_CODES: Data.switch("keep-codes", Input),
        /// Reads an image's colours without their transparency, as torchvision does, and not over white.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub ignore_transparency: bool => IGNORE_TRANSPARENCY: Data.switch("ignore-transparency", Input),
        /// Turns each image upright, as its EXIF orientation asks. Turn it off for a model that was trained without that.
        #[serde(skip_serializing_if = "Clone::clone")]
        pub exif_orientation: bool = true => EXIF_ORIENTATION: Data.switch("exif-orientation", Input),
    }
}

settings! {
    /// Changes to a synthetic set. What is `None` stays as in the paper.
    #[derive(Copy)]
    pub struct Draw under "Reading data" {
        /// The number of rows of a synthetic set. By default it is the paper's.
        pub size: Option<usize> => SIZE: Data.flag("size", "N", Numbers),
        /// Multiplies the noise in a synthetic set. By default it is 1.
        pub noise: Option<f64> => NOISE: Data.flag("noise", "FACTOR", Numbers),
    }
}
