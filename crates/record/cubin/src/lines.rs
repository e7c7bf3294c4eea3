//! A cubin's line table: DWARF's, with NVIDIA's extension for inlined calls.

use std::ops::Range;
use std::path::Path;

use gimli::{AttributeValue, DebugLine, DebugLineOffset, EndianSlice, LineInstruction, LineRow, LittleEndian, leb128};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Its operands are the row of the call, counted from 1 in its sequence, and the offset of the function's name.
const INLINED_CALL: u8 = 0x90;

pub struct File {
    pub path: String,
    /// When it was last changed, in seconds, and its size, if the compiler has found it.
    pub stamp: Option<(u64, u64)>,
}

#[derive(Clone, Copy)]
pub struct Row {
    address: u64,
    pub file: u32,
    pub line: u32,
    /// For inlined code: the index of the row that calls it, and where `.debug_str` has its function's name.
    pub inlined: Option<(u32, u32)>,
}

#[derive(Default)]
pub struct LineTable {
    pub files: Vec<File>,
    rows: Vec<Row>,
    /// The addresses and the rows of each, in the order of the addresses.
    sequences: Vec<(Range<u64>, Range<usize>)>,
}

impl LineTable {
    /// As much of `section` as is sound. A linked cubin has a program for each of its objects.
    pub fn parse(section: &[u8]) -> LineTable {
        let (mut table, mut offset) = (LineTable::default(), 0);
        while let Ok(length) = table.add_program(section, offset) {
            offset += length;
        }
        table.sequences.sort_by_key(|(addresses, _)| addresses.start);
        table
    }

    /// Returns its length.
    fn add_program(&mut self, section: &[u8], offset: usize) -> gimli::Result<usize> {
        let mut program = DebugLine::new(section, LittleEndian).program(DebugLineOffset(offset), 8, None, None)?;
        let (header, first_file) = (program.header().clone(), self.files.len() as u64);
        let text = |value: Option<AttributeValue<Bytes<'_>>>| match value {
            Some(AttributeValue::String(text)) => text.to_string_lossy().into_owned(),
            _ => String::new(),
        };
        for file in header.file_names() {
            let path = Path::new(&text(file.directory(&header))).join(text(Some(file.path_name())));
            let stamp = Some((file.timestamp(), file.size())).filter(|&(changed, _)| changed != 0);
            self.files.push(File { path: path.to_string_lossy().into_owned(), stamp });
        }
        // NVIDIA ends the header with where this program's names begin.
        let header_end = offset + 10 + header.header_length();
        let names = section.get(..header_end).and_then(<[u8]>::last_chunk).map(|&own| u32::from_le_bytes(own));
        // nvlink joins the objects' names and leaves that at 0, so those of later programs are not known.
        let names = names.filter(|&start| offset == 0 || start != 0).unwrap_or(u32::MAX);

        let (mut instructions, mut row) = (header.instructions(), LineRow::new(&header));
        let (mut first, mut inlined) = (self.rows.len(), None);
        while let Some(instruction) = instructions.next_instruction(&header)? {
            if let LineInstruction::UnknownExtended(gimli::DwLne(INLINED_CALL), mut operands) = instruction {
                let (call, name) = (leb128::read::unsigned(&mut operands)?, leb128::read::unsigned(&mut operands)?);
                // Only an earlier row can call it, so no chain of calls is a circle.
                let call = call.checked_sub(1).filter(|&call| call < (self.rows.len() - first) as u64);
                inlined = call.map(|call| (first as u32 + call as u32, names.saturating_add(name as u32)));
            }
            if !row.execute(instruction, &mut program)? {
                continue;
            }
            if row.end_sequence() {
                let start = self.rows.get(first).map(|own| own.address);
                self.sequences.extend(start.map(|start| (start..row.address(), first..self.rows.len())));
                (first, inlined) = (self.rows.len(), None);
            } else {
                let file = first_file.wrapping_add(row.file_index()).wrapping_sub(1) as u32;
                let line = row.line().map_or(0, |line| line.get() as u32);
                self.rows.push(Row { address: row.address(), file, line, inlined });
            }
            row.reset(&header);
        }
        Ok(usize::from(header.format().initial_length_size()) + header.unit_length())
    }

    /// That of the address, and then those of the calls that it was inlined at.
    pub fn rows_at(&self, address: u64) -> impl Iterator<Item = Row> {
        let sequence = self.sequences[..self.sequences.partition_point(|own| own.0.start <= address)].last();
        let rows = sequence.filter(|own| own.0.contains(&address)).map_or(&[][..], |own| &self.rows[own.1.clone()]);
        // Code that the compiler gives no line counts with the line before.
        let innermost = rows[..rows.partition_point(|row| row.address <= address)].iter().rfind(|row| row.line != 0);
        std::iter::successors(innermost.copied(), |row| self.rows.get(row.inlined?.0 as usize).copied())
    }
}
