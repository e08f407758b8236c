//! The order of files under their imports.

use std::collections::HashMap;

use super::{SchemaError, SchemaErrorKind};

/// The positions of `files`, each a name and its imports, with every file after those it imports.
///
/// Imports that aren't among the files are passed over. A chain of any length takes no stack.
pub(super) fn order(files: &[(&str, &[String])]) -> Result<Vec<usize>, SchemaError> {
    let positions: HashMap<_, _> = files.iter().map(|file| file.0).zip(0..).collect();
    let mut is_started = vec![false; files.len()];
    let mut is_done = vec![false; files.len()];
    let mut order = Vec::with_capacity(files.len());
    for root in 0..files.len() {
        if std::mem::replace(&mut is_started[root], true) {
            continue;
        }
        let mut chain = vec![(root, files[root].1.iter())];
        while let Some((file, imports)) = chain.last_mut() {
            match imports.find_map(|name| positions.get(name.as_str()).filter(|&&import| !is_done[import])) {
                Some(&import) if is_started[import] => {
                    let cycle = chain.iter().map(|link| link.0).skip_while(|&file| file != import).chain([import]);
                    let names: Vec<_> = cycle.map(|file| files[file].0.escape_debug().to_string()).collect();
                    return Err(SchemaError::new(
                        SchemaErrorKind::Invalid,
                        format!("import cycle: {}", names.join(" -> ")),
                    ));
                }
                Some(&import) => {
                    is_started[import] = true;
                    chain.push((import, files[import].1.iter()));
                }
                None => {
                    is_done[*file] = true;
                    order.push(*file);
                    chain.pop();
                }
            }
        }
    }
    Ok(order)
}
