//! The settings that say where the model comes from, and how one is trained.

use super::Bearing::{Input, Numbers};
use super::Owner::Model;
use super::declare::settings;
use super::{Activation, Returns};

settings! {
    /// Where the model comes from.
    pub struct ModelSource under "The model" {
        /// An .onnx file, or a .safetensors file that footpoint trained. Without it, a model is trained first.
        pub file: Option<String> => MODEL: Model.flag("model", "FILE", Input),
        /// How to train.
        pub training: TrainSettings,
        /// What to subtract before an imported model: one value, or one for each channel.
        pub mean: Vec<f32> => MEAN: Model.flag("mean", "VALUE,…", Numbers).signed(),
        /// What to divide the input by, once its mean is subtracted.
        pub std: Vec<f32> => STD: Model.flag("std", "VALUE,…", Numbers),
        /// A category column that arrives one-hot encoded, with its features: sex=sex_f,sex_m or 'site=site_*'. There
        /// can be several.
        pub groups: Vec<(String, Vec<String>)> => GROUP: Model.flag("group", "NAME=FEATURE,…", Numbers),
        /// A .csv or .npy file of the predictions that the model's own framework made, to check ours against.
        pub expect: Option<String> => EXPECT: Model.flag("expect", "FILE", Input),
        /// The output to explain, where an ONNX model has several.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub output: Option<String> => OUTPUT: Model.flag("output", "NAME", Numbers),
        /// A text file that names the model's classes, one on each line, or imagenet for ImageNet's 1,000.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub classes: Option<String> => CLASSES: Model.flag("classes", "FILE|imagenet", Input),
        /// What the model's outputs are, where they leave that open.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub returns: Option<Returns> => RETURNS: Model.flag("returns", "RETURNS", Numbers),
        /// Reads each of the model's outputs as a yes or no of its own. The target is then one of those labels.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub multi_label: bool => MULTI_LABEL: Model.switch("multi-label", Numbers),
        /// Reads the model's output as a measurement, such as an age, and explains it in its own units. Of several, the
        /// target names one.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub regression: bool => REGRESSION: Model.switch("regression", Numbers),
    }
}

settings! {
    /// How to train. What is `None` is chosen from the data.
    pub struct TrainSettings under "Training (defaults depend on the data)" {
        /// The widths of the hidden dense layers.
        pub hidden: Option<Vec<usize>> => HIDDEN: Model.flag("hidden", "WIDTH,…", Numbers),
        /// For images and signals: one pooled 3 × 3 convolution for each of these numbers of channels.
        pub channels: Option<Vec<usize>> => CHANNELS: Model.flag("channels", "N,…", Numbers),
        /// What follows each hidden layer.
        pub activation: Activation => ACTIVATION: Model.flag("activation", "ACTIVATION", Numbers),
        /// Passes over the training rows.
        pub epochs: Option<usize> => EPOCHS: Model.flag("epochs", "N", Numbers),
        /// Rows in one update.
        pub batch_size: Option<usize> => BATCH_SIZE: Model.flag("batch-size", "N", Numbers),
        /// Adam's rate at the start. It falls to zero along a cosine.
        pub learning_rate: Option<f64> => LEARNING_RATE: Model.flag("learning-rate", "RATE", Numbers),
        /// How strongly each update shrinks the weights, as in AdamW. By default it follows the number of rows, and a
        /// table tries a stronger one too.
        pub weight_decay: Option<f64> => WEIGHT_DECAY: Model.flag("weight-decay", "RATE", Numbers),
        /// The share of each class that is kept out of training to measure the model.
        pub holdout: f64 = 0.15 => HOLDOUT: Model.flag("holdout", "SHARE", Numbers),
    }
}
