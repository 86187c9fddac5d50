//! Items with their names, in a fraction of the room of a map: no name is an allocation of its own.

use std::ops::Range;

#[derive(Debug)]
pub(super) struct NamedList<T> {
    /// The names, one after the other.
    text: String,
    /// Where each item's name is in `text`.
    names: Vec<Range<usize>>,
    items: Vec<T>,
}

impl<T: Copy + PartialEq> NamedList<T> {
    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, T)> {
        self.names.iter().map(|name| &self.text[name.clone()]).zip(self.items.iter().copied())
    }

    /// By name. The items of one name keep their order, and an item that follows itself there is left out.
    pub(super) fn sorted(&self) -> Self {
        let mut entries: Vec<(&str, T)> = self.iter().collect();
        entries.sort_by_key(|&(name, _)| name);
        entries.dedup();
        entries.into_iter().collect()
    }

    /// The items of this name, in a list that is [sorted](Self::sorted).
    pub(super) fn named(&self, wanted: &str) -> &[T] {
        let bytes = |name: &Range<usize>| &self.text.as_bytes()[name.clone()];
        let start = self.names.partition_point(|name| bytes(name) < wanted.as_bytes());
        let count = self.names[start..].partition_point(|name| bytes(name) == wanted.as_bytes());
        &self.items[start..start + count]
    }
}

impl<T, Name: AsRef<str>> FromIterator<(Name, T)> for NamedList<T> {
    fn from_iter<I: IntoIterator<Item = (Name, T)>>(entries: I) -> Self {
        let mut list = Self { text: String::new(), names: Vec::new(), items: Vec::new() };
        for (name, item) in entries {
            let start = list.text.len();
            list.text.push_str(name.as_ref());
            list.names.push(start..list.text.len());
            list.items.push(item);
        }
        list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_its_items_in_the_order_entered() {
        let list = NamedList::from_iter([("b", 3), ("ab", 1), ("", 7), ("b", 3), ("a", 5), ("b", 2)]).sorted();
        let cases: [(&str, &[u8]); 6] =
            [("b", &[3, 2]), ("a", &[5]), ("ab", &[1]), ("", &[7]), ("aa", &[]), ("c", &[])];
        for (name, items) in cases {
            assert_eq!(list.named(name), items, "{name}");
        }
    }
}
