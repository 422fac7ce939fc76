//! How each type of setting is typed, on the command line and in the page.

use std::ops::RangeInclusive;

use serde::de::IntoDeserializer;

use super::named::{Meaning, Named};
use super::{Activation, Decimal, Measure, Metric, Missing, Returns, Score, Shard, View};

/// The error says what a valid value looks like.
type Parsed<T> = Result<T, String>;

/// How many items a setting takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arity {
    Switch,
    One,
    /// With commas between them.
    List,
    /// Each item holds commas itself, so it needs a flag of its own.
    Repeated,
}

/// A setting's field.
pub(crate) trait Field {
    fn arity(&self) -> Arity;

    /// There is at least one item. A switch takes `on` or `off`.
    fn set(&mut self, items: &[&str]) -> Parsed<()>;

    /// What `set` would take to give this value.
    fn items(&self) -> Vec<String>;

    /// The words that it takes, if there are only a few.
    #[cfg(not(target_arch = "wasm32"))]
    fn choices(&self) -> Vec<clap::builder::PossibleValue> {
        Vec::new()
    }
}

trait Item: Sized {
    const ARITY_OF_MANY: Arity = Arity::List;

    fn parse(text: &str) -> Parsed<Self>;

    fn written(&self) -> String;

    #[cfg(not(target_arch = "wasm32"))]
    fn choices() -> Vec<clap::builder::PossibleValue> {
        Vec::new()
    }
}

/// Implements [`Field`] for a field that holds items, given how it is made from them and how they are taken out.
macro_rules! fields {
    ($($Holder:ty: $arity:expr, $from_items:expr, $as_items:expr;)*) => {$(
        impl<T: Item> Field for $Holder {
            fn arity(&self) -> Arity {
                $arity
            }

            fn set(&mut self, items: &[&str]) -> Parsed<()> {
                *self = items.iter().map(|item| T::parse(item)).collect::<Parsed<Vec<T>>>().map($from_items)?;
                Ok(())
            }

            fn items(&self) -> Vec<String> {
                $as_items(self).iter().map(T::written).collect()
            }

            #[cfg(not(target_arch = "wasm32"))]
            fn choices(&self) -> Vec<clap::builder::PossibleValue> {
                T::choices()
            }
        }
    )*};
}

fields! {
    T: Arity::One, |mut items| items.remove(0), std::slice::from_ref;
    Option<T>: Arity::One, |mut items| items.pop(), Option::as_slice;
    Vec<T>: T::ARITY_OF_MANY, |items| items, Vec::as_slice;
    Option<Vec<T>>: T::ARITY_OF_MANY, Some, listed;
}

fn listed<T>(items: &Option<Vec<T>>) -> &[T] {
    items.as_deref().unwrap_or_default()
}

impl Field for bool {
    fn arity(&self) -> Arity {
        Arity::Switch
    }

    fn set(&mut self, items: &[&str]) -> Parsed<()> {
        *self = items == ["on"];
        Ok(())
    }

    fn items(&self) -> Vec<String> {
        vec![if *self { "on" } else { "off" }.into()]
    }
}

/// Two names.
impl Field for Option<[String; 2]> {
    fn arity(&self) -> Arity {
        Arity::List
    }

    fn set(&mut self, items: &[&str]) -> Parsed<()> {
        *self = Some(<[&str; 2]>::try_from(items).or(Err("it takes two names"))?.map(str::to_owned));
        Ok(())
    }

    fn items(&self) -> Vec<String> {
        self.iter().flatten().cloned().collect()
    }
}

/// `0.15`, or `died=0.15` with the class that it is for.
pub(crate) struct Threshold<'a>(pub &'a mut Option<String>, pub &'a mut Option<f64>);

impl Field for Threshold<'_> {
    fn arity(&self) -> Arity {
        Arity::One
    }

    fn set(&mut self, items: &[&str]) -> Parsed<()> {
        let (class, value) = items[0].rsplit_once('=').map_or((None, items[0]), |(class, p)| (Some(class.trim()), p));
        let value = value.trim().parse().ok().filter(|_| class != Some(""));
        *self.1 =
            Some(value.ok_or("a threshold is a probability, with or without its class, as in died=0.15 or 0.15, or a value of a regression's output")?);
        *self.0 = class.map(str::to_owned);
        Ok(())
    }

    fn items(&self) -> Vec<String> {
        let class = self.0.as_ref().map(|class| format!("{class}=")).unwrap_or_default();
        self.1.iter().map(|value| format!("{class}{value}")).collect()
    }
}

macro_rules! plain_items {
    ($($Type:ty: $need:literal,)*) => {$(
        impl Item for $Type {
            fn parse(text: &str) -> Parsed<Self> {
                text.parse().or(Err($need.into()))
            }

            fn written(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

plain_items! {
    String: "",
    usize: "it needs a whole number from 0",
    u64: "it needs a whole number from 0",
    f32: "it needs a number",
    f64: "it needs a number",
}

/// A choice is typed as files store it, but with hyphens, and in any letter case.
macro_rules! choices {
    ($($Choice:ty),*) => {$(
        impl Item for $Choice {
            fn parse(text: &str) -> Parsed<Self> {
                let named = |name: String| serde::Deserialize::deserialize(name.into_deserializer());
                let text = text.to_ascii_lowercase();
                named(text.replace('-', "_")).or(named(text)).map_err(|error: serde::de::value::Error| error.to_string())
            }

            fn written(&self) -> String {
                serde_json::to_string(self).unwrap_or_default().trim_matches('"').replace('_', "-")
            }

            #[cfg(not(target_arch = "wasm32"))]
            fn choices() -> Vec<clap::builder::PossibleValue> {
                use clap::ValueEnum;
                Self::value_variants().iter().filter_map(Self::to_possible_value).collect()
            }
        }
    )*};
}

choices!(Activation, Decimal, Measure, Metric, Missing, Returns, Score, View);

impl<T: Meaning> Item for Named<T> {
    fn parse(text: &str) -> Parsed<Self> {
        Ok(text.into())
    }

    fn written(&self) -> String {
        self.to_string()
    }
}

/// `7` or `20-29`.
impl Item for RangeInclusive<usize> {
    fn parse(text: &str) -> Parsed<Self> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
            _ => Err("rows are numbers from 0, or rising ranges, as in 0,7,20-29".into()),
        }
    }

    fn written(&self) -> String {
        if self.start() == self.end() { self.start().to_string() } else { format!("{}-{}", self.start(), self.end()) }
    }
}

/// `224x224`, or `224` for a square.
impl Item for [u32; 2] {
    fn parse(text: &str) -> Parsed<Self> {
        let (height, width) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        match (height.parse(), width.parse()) {
            (Ok(height @ 1..), Ok(width @ 1..)) => Ok([height, width]),
            _ => Err("a size is HEIGHTxWIDTH, as in 224x224".into()),
        }
    }

    fn written(&self) -> String {
        format!("{}x{}", self[0], self[1])
    }
}

/// `sex=sex_f,sex_m`.
impl Item for (String, Vec<String>) {
    const ARITY_OF_MANY: Arity = Arity::Repeated;

    fn parse(text: &str) -> Parsed<Self> {
        let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
        let (name, members) = parts.ok_or("a group is NAME=FEATURE,FEATURE or NAME=PREFIX*")?;
        Ok((name.to_owned(), members.split(',').map(|member| member.trim().to_owned()).collect()))
    }

    fn written(&self) -> String {
        format!("{}={}", self.0, self.1.join(","))
    }
}

/// `3/8`.
impl Item for Shard {
    fn parse(text: &str) -> Parsed<Self> {
        match text.split_once('/').map(|(index, count)| (index.trim().parse(), count.trim().parse())) {
            Some((Ok(index), Ok(count))) if index < count => Ok(Self { index, count }),
            _ => Err("a shard is I/N with I from 0 to N − 1, as in 0/8".into()),
        }
    }

    fn written(&self) -> String {
        format!("{}/{}", self.index, self.count)
    }
}
