//! What the driver says of a linked program: the location or offset of each thing, by its name.

use std::collections::HashMap;

use glow::{self as gl, HasContext};

use super::context::Context;

/// A member of a block, or an atomic counter, as the driver lays it out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placement {
    /// Bytes from the start of the buffer.
    pub offset: usize,
    pub matrix_stride: usize,
    pub is_row_major: bool,
}

#[derive(Clone, Copy)]
struct Member {
    first: Placement,
    array_stride: usize,
    /// The stride of the outermost array of a storage block, of which only element 0 is listed.
    top_level_stride: usize,
}

/// A uniform or storage block.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub index: u32,
    /// The binding point that it has.
    pub binding: u32,
    /// The least size of its buffer.
    pub size: usize,
}

/// The two kinds of block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum BlockKind {
    Uniform,
    Storage,
}

pub(super) struct Interface {
    pub program: gl::Program,
    /// The type of each active uniform outside blocks. An array is named with `[0]`.
    types: HashMap<String, u32>,
    members: HashMap<(BlockKind, String), Member>,
    blocks: HashMap<(BlockKind, String), Block>,
}

impl Interface {
    pub fn of(gl: &Context, program: gl::Program) -> Self {
        let mut interface = Self { program, types: HashMap::new(), members: HashMap::new(), blocks: HashMap::new() };
        let layout = [gl::OFFSET, gl::ARRAY_STRIDE, gl::MATRIX_STRIDE, gl::IS_ROW_MAJOR];
        let member = |[offset, array_stride, matrix_stride, is_row_major]: [i32; 4], top_level_stride: i32| Member {
            first: Placement {
                offset: offset as usize,
                matrix_stride: matrix_stride as usize,
                is_row_major: is_row_major != 0,
            },
            array_stride: array_stride as usize,
            top_level_stride: top_level_stride as usize,
        };
        for (index, name) in names(gl, program, gl::UNIFORM) {
            let placed = properties(gl, program, gl::UNIFORM, index, layout);
            let [ty, block] = properties(gl, program, gl::UNIFORM, index, [gl::TYPE, gl::BLOCK_INDEX]);
            if block >= 0 || ty as u32 == gl::UNSIGNED_INT_ATOMIC_COUNTER {
                interface.members.insert((BlockKind::Uniform, name), member(placed, 0));
            } else {
                interface.types.insert(name, ty as u32);
            }
        }
        for (index, name) in names(gl, program, gl::BUFFER_VARIABLE) {
            let placed = properties(gl, program, gl::BUFFER_VARIABLE, index, layout);
            let [stride] = properties(gl, program, gl::BUFFER_VARIABLE, index, [gl::TOP_LEVEL_ARRAY_STRIDE]);
            interface.members.insert((BlockKind::Storage, name), member(placed, stride));
        }
        for (kind, list) in [(BlockKind::Uniform, gl::UNIFORM_BLOCK), (BlockKind::Storage, gl::SHADER_STORAGE_BLOCK)] {
            for (index, name) in names(gl, program, list) {
                let [binding, size] = properties(gl, program, list, index, [gl::BUFFER_BINDING, gl::BUFFER_DATA_SIZE]);
                interface.blocks.insert((kind, name), Block { index, binding: binding as u32, size: size as usize });
            }
        }
        interface
    }

    /// The location of a uniform outside blocks, or of one element of it. `None` if it is not active.
    pub fn location(&self, gl: &Context, name: &str) -> Option<gl::UniformLocation> {
        // SAFETY: the context is current, and the program is its own. A name from GLSL has no NUL.
        unsafe { gl.get_uniform_location(self.program, name) }
    }

    /// The type of a uniform outside blocks, or of one element of it.
    pub fn type_of(&self, name: &str) -> Option<u32> {
        self.types.get(name).or_else(|| self.types.get(&first_of_last(name)?.0)).copied()
    }

    /// A block, or one element of an array of them: `Lamp[1]`.
    pub fn block(&self, kind: BlockKind, name: &str) -> Option<Block> {
        self.blocks.get(&(kind, name.to_owned())).copied()
    }

    /// Where one scalar, vector or matrix of a block lies. `None` if the driver does not list it.
    pub fn placement(&self, kind: BlockKind, name: &str) -> Option<Placement> {
        let moved = |member: &Member, bytes: usize| Placement { offset: member.first.offset + bytes, ..member.first };
        let find = |name: &str| {
            let listed = |name: &str| self.members.get(&(kind, name.to_owned()));
            listed(name).map(|member| (*member, 0)).or_else(|| {
                let (first, index) = first_of_last(name)?;
                listed(&first).map(|member| (*member, index * member.array_stride))
            })
        };
        find(name).map(|(member, bytes)| moved(&member, bytes)).or_else(|| {
            let (first, index) = first_of_outermost(name).filter(|_| kind == BlockKind::Storage)?;
            let (member, bytes) = find(&first).filter(|(member, _)| member.top_level_stride > 0)?;
            Some(moved(&member, bytes + index * member.top_level_stride))
        })
    }
}

/// For `a[1].b[2]`, the name `a[1].b[0]` and the index 2.
fn first_of_last(name: &str) -> Option<(String, usize)> {
    let (array, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    Some((format!("{array}[0]"), index.parse().ok()?))
}

/// For `a[1].b[2]`, the name `a[0].b[2]` and the index 1.
fn first_of_outermost(name: &str) -> Option<(String, usize)> {
    let (array, rest) = name.split_once('[')?;
    let (index, rest) = rest.split_once(']')?;
    Some((format!("{array}[0]{rest}"), index.parse().ok()?))
}

/// The index and name of each active resource in one of a program's lists.
fn names(gl: &Context, program: gl::Program, list: u32) -> Vec<(u32, String)> {
    let program = program.0.get();
    let mut count = 0;
    let mut longest = 0;
    // SAFETY: the context is current. Each query writes one integer, or a name no longer than the room stated.
    unsafe {
        (gl.more.program_interface)(program, list, gl::ACTIVE_RESOURCES, &mut count);
        (gl.more.program_interface)(program, list, gl::MAX_NAME_LENGTH, &mut longest);
        let mut room = vec![0u8; longest.max(0) as usize + 1];
        let named = |index| {
            let mut length = 0;
            (gl.more.resource_name)(program, list, index, room.len() as i32, &mut length, room.as_mut_ptr().cast());
            (index, String::from_utf8_lossy(&room[..length as usize]).into_owned())
        };
        (0..count.max(0) as u32).map(named).collect()
    }
}

fn properties<const N: usize>(gl: &Context, program: gl::Program, list: u32, index: u32, names: [u32; N]) -> [i32; N] {
    let mut values = [0; N];
    let count = N as i32;
    let unwanted = std::ptr::null_mut();
    // SAFETY: the context is current, and both arrays have the `count` elements that it is told of.
    unsafe {
        (gl.more.resource_properties)(
            program.0.get(),
            list,
            index,
            count,
            names.as_ptr(),
            count,
            unwanted,
            values.as_mut_ptr(),
        );
    }
    values
}
