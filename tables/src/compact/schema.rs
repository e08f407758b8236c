//! Merges the schemas of Parquet files, or says how two differ.
//!
//! Writers spell the same schema differently: they name the root and a list's levels as they like, and annotate
//! with logical types, converted types or both. So columns are compared by meaning, then by how pages store them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::basic::Type;
use parquet::schema::types::ColumnDescPtr;

use super::compare::{
    CONTEXT, Difference, FIELD_NUMBER, PARENT_NUMBERS, check_storage, differ, merge_metadata, stored,
};
use crate::read::parquet::schema::children;

/// A column of the merged schema, at any depth.
#[derive(Clone)]
pub struct Node {
    /// For a nested type, `children` are what is inside it.
    pub field: Field,
    pub shape: Shape,
    /// A struct's fields, a list's element, or a map's key and value.
    pub children: Vec<Node>,
    /// The column in each of the schemas that have it, by the schemas' numbers in rising order.
    pub origins: Vec<Origin>,
}

#[derive(Clone)]
pub enum Shape {
    /// Its storage, and how many of its definition levels Arrow doesn't show, as that of an optional map key.
    Leaf(ColumnDescPtr, i16),
    Struct,
    List,
    Map,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub schema: usize,
    pub is_nullable: bool,
    /// The first leaf column at or under it.
    pub leaf: usize,
}

/// What merging may do, and what it has done.
#[derive(Default)]
pub struct Merger {
    pub may_evolve: bool,
    /// Whether any column was added, left out, moved, renamed or made optional.
    pub has_evolved: bool,
    /// The columns that some files lack.
    pub partial: Vec<String>,
    /// Each column that a later file has under another name, with that name.
    pub renamed: Vec<(String, String)>,
}

impl Node {
    /// The tree of schema number `schema`, whose leaves are stored as `columns`.
    pub fn root(fields: &Fields, columns: &[ColumnDescPtr], schema: usize) -> Self {
        Self::new(&Field::new_struct("", fields.clone(), false), 0, columns, &mut 0, schema)
    }

    fn new(field: &Field, above: i16, columns: &[ColumnDescPtr], leaf: &mut usize, schema: usize) -> Self {
        let origins = vec![Origin { schema, is_nullable: field.is_nullable(), leaf: *leaf }];
        let level = above + i16::from(field.is_nullable());
        let (shape, inside, level) = match (field.data_type(), children(field.data_type())) {
            (DataType::Struct(_), fields) => (Shape::Struct, fields, level),
            (DataType::Map(entries, _), _) => (Shape::Map, children(entries.data_type()), level + 1),
            (_, item @ [_]) => (Shape::List, item, level + 1),
            (_, none) => {
                let column = &columns[*leaf];
                *leaf += 1;
                (Shape::Leaf(column.clone(), column.max_def_level() - level), none, level)
            }
        };
        let children = inside.iter().map(|child| Self::new(child, level, columns, leaf, schema)).collect();
        Self { field: field.clone(), shape, children, origins }
    }

    /// The Arrow field, with `change` made to each leaf.
    pub fn to_field(&self, change: &impl Fn(Field) -> Field) -> Field {
        let inside: Vec<FieldRef> = self.children.iter().map(|child| Arc::new(child.to_field(change))).collect();
        self.field.clone().with_data_type(match (&self.shape, self.field.data_type()) {
            (Shape::Leaf(..), _) => return change(self.field.clone()),
            (Shape::Struct, _) => DataType::Struct(inside.into()),
            (_, DataType::Map(entries, is_sorted)) => {
                DataType::Map(Field::new_struct(entries.name(), inside, false).into(), *is_sorted)
            }
            (_, DataType::LargeList(_)) => DataType::LargeList(inside[0].clone()),
            (_, DataType::FixedSizeList(_, size)) => DataType::FixedSizeList(inside[0].clone(), *size),
            _ => DataType::List(inside[0].clone()),
        })
    }

    fn name(&self) -> &str {
        self.field.name()
    }

    /// What identifies a column that has been renamed. Those that come from around a row are numbered elsewhere.
    fn identities(&self) -> impl Iterator<Item = (&str, &String, Option<&String>)> {
        let metadata = self.field.metadata();
        let number = metadata.get(FIELD_NUMBER).filter(|_| !metadata.contains_key(CONTEXT));
        let id = metadata.get(PARQUET_FIELD_ID_META_KEY).map(|id| (PARQUET_FIELD_ID_META_KEY, id, None));
        number.map(|number| (FIELD_NUMBER, number, metadata.get(PARENT_NUMBERS))).into_iter().chain(id)
    }
}

impl Merger {
    /// Makes `ours` hold the values of `other` too, whose schema's number is higher than any so far.
    pub fn merge(&mut self, ours: &mut Node, other: Node, path: &str) -> Result<(), Difference> {
        // pandas gives a column that has no values yet the type Null. It is as if the file lacked it.
        let was_null = ours.field.data_type().is_null();
        if was_null != other.field.data_type().is_null() {
            self.evolve(differ(path, describe(ours), describe(&other)))?;
            if was_null {
                *ours = other;
            }
            ours.field.set_nullable(true);
            return Ok(());
        }
        if ours.field.is_nullable() != other.field.is_nullable() {
            let word = |node: &Node| if node.field.is_nullable() { "optional" } else { "required" };
            self.evolve(differ(path, word(ours), word(&other)))?;
            ours.field.set_nullable(true);
        }
        let (a, b) = (ours.field.data_type(), other.field.data_type());
        let parts: &[&str] = match (&ours.shape, &other.shape) {
            (Shape::Leaf(first, hidden), Shape::Leaf(column, others_hidden)) => {
                if stored(a) != stored(b) && [first, column].iter().any(|leaf| leaf.physical_type() != Type::INT96) {
                    return differ(path, a, b);
                } else if hidden != others_hidden {
                    return differ(path, "a map's key or value of one nullability", "of another");
                }
                check_storage(first, column, path)?;
                &[]
            }
            (Shape::Struct, Shape::Struct) => &[],
            (Shape::List, Shape::List) if fixed_size(a) == fixed_size(b) => &["[]"],
            (Shape::Map, Shape::Map) => &[".key", ".value"],
            _ => return differ(path, describe(ours), describe(&other)),
        };
        if let (DataType::Map(entries, true), DataType::Map(_, false)) = (a, b) {
            ours.field.set_data_type(DataType::Map(entries.clone(), false));
        }
        merge_metadata(&mut ours.field, &other.field, path)?;
        ours.origins.extend(other.origins);
        if matches!(ours.shape, Shape::Struct) {
            return self.merge_fields(&mut ours.children, other.children, path);
        }
        let mut pairs = ours.children.iter_mut().zip(other.children).zip(parts);
        pairs.try_for_each(|((ours, other), part)| self.merge(ours, other, &format!("{path}{part}")))
    }

    /// Lets a difference pass if pages may be written again.
    fn evolve(&mut self, difference: Result<(), Difference>) -> Result<(), Difference> {
        self.has_evolved |= difference.is_err();
        if self.may_evolve { Ok(()) } else { difference }
    }

    fn merge_fields(&mut self, ours: &mut Vec<Node>, others: Vec<Node>, parent: &str) -> Result<(), Difference> {
        let path = |name: &str| if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") };
        let places = match first_difference(ours, &others, &path) {
            Ok(()) => (0..ours.len()).map(Some).collect(),
            Err(found) => {
                let places = pair(ours, &others, &path);
                let is_related =
                    |(other, place): (&Node, &Option<usize>)| place.is_some_and(|at| ours[at].name() == other.name());
                // Tables that share no column are different tables, however alike their numbers are.
                if parent.is_empty() && places.as_ref().is_ok_and(|places| !others.iter().zip(places).any(is_related)) {
                    return Err(found);
                }
                self.evolve(Err(found))?;
                places?
            }
        };
        // A new column stands after the one that it follows in its own file.
        let mut added: Vec<Vec<Node>> = vec![Vec::new(); ours.len() + 1];
        let (mut is_paired, mut gap) = (vec![false; ours.len()], 0);
        for (mut other, place) in others.into_iter().zip(places) {
            let Some(place) = place else {
                self.make_partial(&mut other, path);
                added[gap].push(other);
                continue;
            };
            let (column, name) = (&mut ours[place], other.name().to_owned());
            if column.name() != name {
                self.renamed.push((path(column.name()), name.clone()));
                column.field.set_name(&name);
            }
            self.merge(column, other, &path(&name))?;
            (is_paired[place], gap) = (true, place + 1);
        }
        let mut added = added.into_iter();
        let mut merged = added.next().unwrap_or_default();
        for ((mut column, is_paired), following) in ours.drain(..).zip(is_paired).zip(added) {
            if !is_paired {
                self.make_partial(&mut column, path);
            }
            merged.push(column);
            merged.extend(following);
        }
        *ours = merged;
        Ok(())
    }

    fn make_partial(&mut self, column: &mut Node, path: impl Fn(&str) -> String) {
        column.field.set_nullable(true);
        self.partial.push(path(column.name()));
    }
}

/// Fails unless both have the same names in the same order.
fn first_difference(first: &[Node], other: &[Node], path: &impl Fn(&str) -> String) -> Result<(), Difference> {
    let find = |columns: &[Node], like: &Node| columns.iter().position(|column| column.name() == like.name());
    (0..first.len().max(other.len())).try_for_each(|index| match (first.get(index), other.get(index)) {
        (Some(a), Some(b)) if a.name() == b.name() => Ok(()),
        (Some(a), _) if find(other, a).is_none() => differ(&path(a.name()), "present", "missing"),
        (_, Some(b)) => match find(first, b) {
            Some(place) => differ(&path(b.name()), format!("number {}", place + 1), format!("number {}", index + 1)),
            None => differ(&path(b.name()), "missing", "present"),
        },
        (_, None) => differ(&path(first[index].name()), "there twice", "there once"),
    })
}

/// For each of `others`, the place among `ours` of the column with its name, or else with its number or id.
fn pair(ours: &[Node], others: &[Node], path: &impl Fn(&str) -> String) -> Result<Vec<Option<usize>>, Difference> {
    let (mut by_name, mut by_identity, mut folded) = (HashMap::new(), HashMap::new(), HashMap::new());
    for (place, column) in ours.iter().enumerate() {
        if by_name.insert(column.name(), place).is_some() {
            differ(&path(column.name()), "there twice", "among other columns")?;
        }
        by_identity.extend(column.identities().map(|identity| (identity, place)));
        folded.insert(column.name().to_lowercase(), column.name());
    }
    let (mut places, mut taken, mut names) = (Vec::new(), HashSet::new(), HashSet::new());
    for other in others {
        let name = other.name();
        let place = by_name.get(name).or_else(|| other.identities().find_map(|identity| by_identity.get(&identity)));
        match (place, folded.get(&name.to_lowercase())) {
            _ if !names.insert(name) => differ(&path(name), "there once or not at all", "there twice")?,
            (Some(&place), _) if !taken.insert(place) => {
                differ(&path(ours[place].name()), "one column", "two, of which one has its name and one its number")?;
            }
            // Many engines can't read a file that has both.
            (None, Some(spelling)) => differ(&path(name), format!("spelt {spelling:?}"), format!("spelt {name:?}"))?,
            _ => {}
        }
        places.push(place.copied());
    }
    Ok(places)
}

fn fixed_size(data_type: &DataType) -> Option<i32> {
    if let DataType::FixedSizeList(_, size) = data_type { Some(*size) } else { None }
}

fn describe(node: &Node) -> String {
    match (&node.shape, node.field.data_type()) {
        (Shape::Leaf(..), data_type) => data_type.to_string(),
        (Shape::Struct, _) => "a struct".into(),
        (Shape::Map, _) => "a map".into(),
        (Shape::List, list) => fixed_size(list).map_or("a list".into(), |size| format!("a list of {size}")),
    }
}
