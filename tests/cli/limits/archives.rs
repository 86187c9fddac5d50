//! ZIP archives that break the rules of PKWARE's APPNOTE, by section.

use super::formats::{self, Sketch};
use super::{Bench, TAKE_A_MODEL};

const END_BYTES: usize = 22;

/// One archive of each kind, with where its directory's entries start.
fn archives() -> [(Vec<u8>, Vec<usize>); 3] {
    let (sketch, context) = (Sketch::default(), formats::context_binary(&Sketch::default()));
    let bundle = formats::zip(&[("htp.cache.0", &context), ("htp.cache.1", &context), ("htp.cache.2", &context)]);
    [formats::dlc(&sketch), formats::etrecord(&sketch), bundle].map(|file| {
        let entries = memchr::memmem::find_iter(&file, b"PK\x01\x02").collect();
        (file, entries)
    })
}

#[track_caller]
fn assert_damage_is_refused(reason: &str, damage: impl Fn(&mut Vec<u8>, &[usize])) {
    let bench = Bench::new();
    for (mut file, entries) in archives() {
        damage(&mut file, &entries);
        bench.assert_refused(TAKE_A_MODEL, &file, reason);
    }
}

#[test]
fn members_may_not_overlap_each_other_or_the_directory() {
    assert_damage_is_refused("overlap", |file, entries| {
        file.copy_within(entries[1] + 42..entries[1] + 46, entries[2] + 42)
    });
    for member in [1, 2] {
        assert_damage_is_refused("overlap", |file, entries| {
            let sizes = &mut file[entries[member] + 20..][..8];
            let longer = u32::from_le_bytes(*sizes.first_chunk().unwrap()) + 8;
            sizes.copy_from_slice(&longer.to_le_bytes().repeat(2));
        });
    }
}

/// 4.4.4 and 4.4.5.
#[test]
fn an_encrypted_or_compressed_member_is_not_read_as_plain() {
    assert_damage_is_refused("encrypted", |file, entries| file[entries[2] + 8] |= 1);
    assert_damage_is_refused("compression", |file, entries| file[entries[2] + 10] = 8);
}

/// 4.4.22 and 4.4.23: with too low a count, the last members would go unseen.
#[test]
fn the_count_of_members_must_fit_the_directory() {
    for count in [2, 0xFF] {
        assert_damage_is_refused("directory", |file, _| {
            let end = file.len() - END_BYTES;
            (file[end + 8], file[end + 10]) = (count, count);
        });
    }
}

/// 4.3.14 to 4.3.16, and 4.5.3.
#[test]
fn a_comment_and_zip64_records_are_read() {
    use std::io::Write;
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    archive.start_file("htp.cache.0", options.large_file(true)).unwrap();
    archive.write_all(&formats::context_binary(&Sketch::default())).unwrap();
    let mut file = archive.finish().unwrap().into_inner();
    let end = file.split_off(file.len() - END_BYTES);
    let wide = |at: usize| u64::from(u32::from_le_bytes(*end[at..].first_chunk().unwrap())).to_le_bytes();
    let (one, place) = (1u64.to_le_bytes(), (file.len() as u64).to_le_bytes());
    file.extend(
        [b"PK\x06\x06", &44u64.to_le_bytes()[..], &[45, 0, 45, 0], &[0; 8], &one, &one, &wide(12), &wide(16)].concat(),
    );
    file.extend([&b"PK\x06\x07\0\0\0\0"[..], &place, &[1, 0, 0, 0]].concat());
    file.extend([&b"PK\x05\x06\0\0\0\0"[..], &[0xFF; 12], b"\x08\0PK\x05\x06note"].concat());
    let found = Bench::new().with("FILE", file).run("inspect FILE --json").stdout();
    assert!(found.contains("\"main\""), "{found}");
}
