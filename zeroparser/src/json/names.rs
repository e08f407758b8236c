//! Finds a message's fields by the keys that JSON may use for them.

use std::collections::HashMap;

use crate::schema::tables::MessageDef;

#[derive(Debug)]
pub(crate) struct JsonNames {
    /// Each field's rank, under its JSON name and under its declared name.
    pub ranks: HashMap<String, u32>,
    /// The ranks of the required fields.
    pub required: Vec<u32>,
}

impl MessageDef {
    pub(super) fn json_names(&self) -> &JsonNames {
        self.json_names.get_or_init(|| {
            let fields = || self.fields.iter().zip(0..);
            let declared =
                fields().filter(|(field, _)| !field.is_extension).map(|(field, rank)| (field.name.clone(), rank));
            // These come last, so that a JSON name wins over another field's declared name.
            let json = fields().map(|(field, rank)| (field.json_name.clone(), rank));
            let required = fields().filter(|(field, _)| field.is_required).map(|(_, rank)| rank).collect();
            JsonNames { ranks: declared.chain(json).collect(), required }
        })
    }
}
