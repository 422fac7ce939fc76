//! The short notations that a user types, on the command line and in the page.

/// `7` or `20-29`.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn rows(text: &str) -> Result<std::ops::RangeInclusive<usize>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("rows are numbers from 0, or rising ranges, as in 0,7,20-29".into()),
    }
}

/// `224x224`, or `224` for a square.
pub(crate) fn size(text: &str) -> Result<[u32; 2], String> {
    let (height, width) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
    match (height.parse(), width.parse()) {
        (Ok(height @ 1..), Ok(width @ 1..)) => Ok([height, width]),
        _ => Err("a size is HEIGHTxWIDTH, as in 224x224".into()),
    }
}

/// `sex=sex_f,sex_m`.
pub(crate) fn group(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, members) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("a group is NAME=FEATURE,FEATURE or NAME=PREFIX*")?;
    Ok((name.to_owned(), members.split(',').map(|member| member.trim().to_owned()).collect()))
}

/// `0.15`, or `died=0.15` with the class that it is for.
pub(crate) fn threshold(text: &str) -> Result<(Option<String>, f64), String> {
    let (class, value) = text.rsplit_once('=').map_or((None, text), |(class, value)| (Some(class.trim()), value));
    match value.trim().parse() {
        Ok(value) if class != Some("") => Ok((class.map(str::to_owned), value)),
        _ => Err("a threshold is a probability, with or without its class, as in died=0.15 or 0.15".into()),
    }
}

/// `3/8`.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn shard(text: &str) -> Result<[usize; 2], String> {
    match text.split_once('/').map(|(index, count)| (index.trim().parse(), count.trim().parse())) {
        Some((Ok(index), Ok(count))) if index < count => Ok([index, count]),
        _ => Err("a shard is I/N with I from 0 to N − 1, as in 0/8".into()),
    }
}
