//! From a preset's list of columns to the tables that fill them.
//!
//! The rows have one table, and so has each level around them. The batch then picks its columns out
//! of those, as it does for a target schema.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema};
use zeroparser::{MessageType, SchemaError, SchemaErrorKind};

use super::columns::{Layout, Source, rule};
use super::derived::{SERVICE_NAME, with_service_name};
use crate::decode::batch::Batch;
use crate::decode::keep::Kept;
use crate::decode::meta::Meta;
use crate::decode::plan::{Overrides, Place, Planner, Selection, check_name, refuse_clashes, resolve};
use crate::decode::rows::{Level, RowPath};
use crate::decode::settings::Settings;
use crate::decode::table::{Feed, Member};
use crate::decode::target::Target;
use crate::{Defaults, Unknown, names};

pub(super) fn plan(
    layout: &Layout,
    message: &MessageType,
    settings: &Settings,
) -> Result<(Batch, RowPath), SchemaError> {
    refuse_other_layouts(message, settings)?;
    let columns = chosen(layout, settings)?;
    let (mut in_row, mut around) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for &(_, source) in &columns {
        match source {
            Source::Row(path) => in_row.push(path),
            Source::Either(paths, _) => in_row.extend(paths),
            Source::Around(depth, path) => around.entry(depth).or_default().push(path),
        }
    }

    let mut planner = Planner::new(&settings.mapping, Overrides::by_rule(rule));
    let mut path = RowPath::new(message, layout.rows, &settings.mapping)?;
    let kept = around.iter().map(|(&depth, paths)| keep(&mut path.levels[depth], depth, paths, &mut planner));
    let kept: Vec<_> = kept.collect::<Result<_, _>>()?;
    let (row_types, place) = (if layout.forks { path.fork() } else { vec![path.row.clone()] }, path.row_place());
    let members = members(&row_types, &in_row, &place, &mut planner)?;
    let table = planner.table_of(&path.row, &place, members).with_variants(&row_types);
    let meta: Vec<_> = settings.meta.iter().map(|&column| Meta::new(column, &planner)).collect();

    let (first_kept, mut derived) = (table.columns.len(), Vec::new());
    let first_meta = first_kept + kept.len();
    let mut picked = Vec::new();
    for (name, source) in columns {
        picked.push(match source {
            Source::Row(path) => pick(table.fields(), path, name),
            Source::Either(paths, derive) => {
                let [(field, first), (_, second)] = paths.map(|path| pick(table.fields(), path, name));
                derived.push(([first[0], second[0]], derive));
                (field, vec![first_meta + meta.len() + derived.len() - 1])
            }
            Source::Around(depth, path) => {
                let index = kept.iter().position(|kept| kept.level == depth).expect("each level is kept");
                let (field, way) = pick(children(&kept[index].field), path, name);
                let context = HashMap::from([(names::CONTEXT.to_owned(), "keep".to_owned())]);
                (field.with_metadata(context), [vec![first_kept + index], way].concat())
            }
        });
    }
    picked.extend(meta.iter().zip(first_meta..).map(|(meta, index)| (meta.field.clone(), vec![index])));
    let (fields, sources): (Vec<_>, _) = picked.into_iter().map(|(field, way)| (field, Some(way))).unzip();
    refuse_clashes(fields.iter().map(Field::name), "the table")?;
    let target = Target::picking(Arc::new(Schema::new(fields)), sources);
    Ok((Batch::new(table, kept, meta, Some(target), settings)?.with_derived(derived), path))
}

fn refuse_other_layouts(message: &MessageType, settings: &Settings) -> Result<(), SchemaError> {
    let clashes = [
        (settings.message != *message, "a schema of your own"),
        (settings.rows.is_some(), "`with_rows`"),
        (!settings.keep.is_empty(), "`with_keep`"),
        (!settings.casts.is_empty(), "`with_cast`"),
        (settings.mapping.defaults == Defaults::Fill, "`with_defaults(fill)`"),
        (settings.mapping.unknown == Unknown::Keep, "`with_unknown(keep)` or `with_lossless`"),
    ];
    clashes.into_iter().find(|clash| clash.0).map_or(Ok(()), |(_, what)| Err(Settings::beside_preset(what)))
}

/// The selected columns, in order and under their final names.
fn chosen<'a>(layout: &Layout, settings: &'a Settings) -> Result<Vec<(&'a str, Source)>, SchemaError> {
    let all = layout.columns.concat();
    let find = |among: &[(&str, Source)], name: &str, option: &str| {
        among.iter().position(|column| column.0 == name.trim()).ok_or_else(|| {
            let missing = format!("`{option}({name})`: the preset's table has no such column");
            SchemaError::not_found(&missing, name, among.iter().map(|column| column.0))
        })
    };
    let mut selected = if settings.select.is_empty() { all.clone() } else { Vec::new() };
    for name in &settings.select {
        let column = all[find(&all, name, "with_select")?];
        if selected.iter().all(|other| other.0 != column.0) {
            selected.push(column);
        }
    }
    let mut columns = selected.clone();
    for (old, new) in &settings.renames {
        let refuse = |why| SchemaError::new(SchemaErrorKind::Mismatch, format!("`with_rename({old})`: {why}"));
        check_name(new).map_err(refuse)?;
        columns[find(&selected, old, "with_rename")?].0 = new;
    }
    Ok(columns)
}

/// Has the walk collect `paths` of the messages at `level`.
fn keep(level: &mut Level, depth: usize, paths: &[&str], planner: &mut Planner) -> Result<Kept, SchemaError> {
    let members = members(std::slice::from_ref(&level.message), paths, &level.place, planner)?;
    let is_kept = |field: &zeroparser::Field| {
        members.iter().any(|member| match &member.feed {
            Feed::OneofCase(oneof) => field.oneof() == Some(oneof),
            feed => matches!(feed, Feed::Field(kept) if kept == field),
        })
    };
    level.kept = level.message.fields().filter(is_kept).collect();
    level.assign_roles();
    Ok(Kept::whole(depth, planner.table_of(&level.message, &level.place, members)))
}

/// A column for each field that one of `paths` starts at, in the first of `types` that has it.
fn members(
    types: &[MessageType],
    paths: &[&str],
    place: &Place,
    planner: &mut Planner,
) -> Result<Vec<Member>, SchemaError> {
    let mut heads = BTreeMap::<_, Vec<_>>::new();
    for &path in paths {
        heads.entry(path.split_once('.').map_or(path, |parts| parts.0)).or_default().push(path);
    }
    let mut members = Vec::new();
    for (head, paths) in heads {
        let Some((message, field)) = types.iter().find_map(|message| Some((message, message.field(head).ok()?))) else {
            members.push(planner.oneof_case(&types[0], head));
            continue;
        };
        let mut selection = Selection::default();
        for &path in &paths {
            selection.add(&resolve(message, if path == SERVICE_NAME { "resource.attributes" } else { path }, "")?);
        }
        let member = planner.member(head, &field, selection.within(field.number()), &place.of(&field))?;
        let is_named = paths.contains(&SERVICE_NAME);
        members.push(if is_named { with_service_name(member, planner.mapping.strings) } else { member });
    }
    Ok(members)
}

fn children(field: &Field) -> &Fields {
    let DataType::Struct(children) = field.data_type() else { unreachable!("a preset's paths lead through structs") };
    children
}

/// The column at `path` among `fields`, named `name`, and the way to it.
fn pick(fields: &Fields, path: &str, name: &str) -> (Field, Vec<usize>) {
    let (mut found, mut way, mut is_nullable) = (None, Vec::new(), false);
    for step in path.split('.') {
        let fields = found.map_or(fields, children);
        let index = fields.iter().position(|field| names::original(field) == step).expect("the path was planned");
        way.push(index);
        is_nullable |= fields[index].is_nullable();
        found = Some(&*fields[index]);
    }
    let mut field = found.expect("a path has a step").clone().with_name(name).with_nullable(is_nullable);
    // Kinds of data point number their fields differently, so names alone tie a column to its field.
    field.metadata_mut().remove(names::FIELD_NUMBER);
    field.metadata_mut().extend((name != path).then(|| (names::FIELD_NAME.to_owned(), path.to_owned())));
    (field, way)
}
