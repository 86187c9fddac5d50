//! Just enough of a FlatBuffer writer to make files that no real writer would.

#[derive(Clone)]
pub(super) enum Value {
    Number(u64),
    /// A count, and the bytes of that many elements.
    Vector(usize, Vec<u8>),
    /// Values by field number.
    Table(Vec<(usize, Value)>),
    /// A list whose offsets all point at one value.
    Repeated(usize, Box<Value>),
}

pub(super) fn table<const N: usize>(fields: [(usize, Value); N]) -> Value {
    Value::Table(fields.into())
}

pub(super) fn text(text: impl AsRef<[u8]>) -> Value {
    Value::Vector(text.as_ref().len(), text.as_ref().into())
}

pub(super) fn words(words: &[u32]) -> Value {
    Value::Vector(words.len(), words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

pub(super) fn repeated(count: usize, value: Value) -> Value {
    Value::Repeated(count, value.into())
}

pub(super) fn one(value: Value) -> Value {
    repeated(1, value)
}

impl Value {
    /// The buffer that has this table as its root.
    pub(super) fn finish(&self, identifier: &[u8; 4]) -> Vec<u8> {
        let mut out = [&[0; 4], &identifier[..], &[0; 4]].concat();
        let root = self.write(&mut out);
        point(&mut out, 0, root);
        out
    }

    /// Returns where it starts. Every field of a table takes eight bytes.
    fn write(&self, out: &mut Vec<u8>) -> usize {
        let start = out.len();
        match self {
            Self::Number(_) => unreachable!("a number stands in its table"),
            Self::Vector(count, bytes) => out.extend((*count as u32).to_le_bytes().iter().chain(bytes)),
            Self::Repeated(count, value) => {
                out.extend((*count as u32).to_le_bytes());
                out.resize(out.len() + 4 * count, 0);
                let shared = value.write(out);
                (1..=*count).for_each(|index| point(out, start + 4 * index, shared));
            }
            Self::Table(fields) => return write_table(fields, out),
        }
        start
    }
}

fn write_table(fields: &[(usize, Value)], out: &mut Vec<u8>) -> usize {
    let slots = fields.iter().map(|(field, _)| field + 1).max().unwrap_or(0);
    let mut list = vec![0; 2 + slots];
    (list[0], list[1]) = (4 + 2 * slots, 4 + 8 * slots);
    fields.iter().for_each(|(field, _)| list[2 + field] = 4 + 8 * field);
    out.extend(list.iter().flat_map(|&entry| (entry as u16).to_le_bytes()));
    let start = out.len();
    out.extend((list[0] as u32).to_le_bytes());
    out.resize(start + list[1], 0);
    for (field, value) in fields {
        let at = start + list[2 + field];
        if let Value::Number(number) = value {
            out[at..at + 8].copy_from_slice(&number.to_le_bytes());
        } else {
            let child = value.write(out);
            point(out, at, child);
        }
    }
    start
}

fn point(out: &mut [u8], from: usize, to: usize) {
    out[from..from + 4].copy_from_slice(&((to - from) as u32).to_le_bytes());
}
