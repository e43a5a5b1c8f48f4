//! Runs `kernel void test(global uint *out, global const uint *in)`.
//!
//! The kernel may also take an image to read and one to write, of four unsigned bytes a texel.

#![allow(unsafe_code, reason = "OpenCL is a C interface")]

use std::error::Error;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{
    Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_OBJECT_IMAGE2D, CL_RGBA, CL_UNSIGNED_INT8, Image,
    cl_image_desc, cl_image_format,
};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

pub(crate) const WORK_ITEMS: usize = 32;
const GROUP_SIZE: usize = 16;
/// The words that each work-item has of `in`, and of `out`.
pub(crate) const INPUTS: usize = 24;
pub(crate) const OUTPUTS: usize = 512;
const IMAGE_SIZE: [usize; 3] = [8, 4, 1];

/// SplitMix64.
pub(crate) fn random(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// Random words, among which later work-items have ever more edge cases.
pub(crate) fn input() -> Vec<u32> {
    const EDGES: [u32; 12] = [
        0,
        0,
        0,
        !0,
        !0,
        !0,
        1,
        0x80,
        0x7fff_ffff,
        0x8000_0000,
        0x7f80_0000,
        0xff80_0000,
    ];
    let mut state = 1;
    let word = |index| match random(&mut state) as usize {
        number if number % WORK_ITEMS < index / INPUTS => EDGES[(number >> 32) % EDGES.len()],
        number => (number >> 32) as u32,
    };
    (0..WORK_ITEMS * INPUTS).map(word).collect()
}

pub(crate) fn find() -> Option<Device> {
    let mut devices = get_all_devices(CL_DEVICE_TYPE_ALL)
        .ok()?
        .into_iter()
        .map(Device::new);
    devices.find(|device| {
        device
            .il_version()
            .is_ok_and(|versions| versions.contains("SPIR-V_1.4"))
    })
}

fn image(context: &Context, texels: &mut [u32]) -> Result<Image, Box<dyn Error>> {
    let format = cl_image_format {
        image_channel_order: CL_RGBA,
        image_channel_data_type: CL_UNSIGNED_INT8,
    };
    // SAFETY: zero is valid for every field, and `texels` has a word for each texel.
    unsafe {
        let [image_width, image_height, _] = IMAGE_SIZE;
        let shape = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width,
            image_height,
            ..std::mem::zeroed()
        };
        Ok(Image::create(
            context,
            CL_MEM_COPY_HOST_PTR,
            &format,
            &shape,
            texels.as_mut_ptr().cast(),
        )?)
    }
}

/// The words of `out`, and then those of any written image. `program` is SPIR-V or OpenCL C.
pub(crate) fn run(program: &[u8]) -> Result<Vec<u32>, Box<dyn Error>> {
    let context = Context::from_device(&find().ok_or("no device")?)?;
    let program = match program.starts_with(&0x0723_0203u32.to_le_bytes()) {
        true => Program::create_and_build_from_il(&context, program, "")?,
        false => Program::create_and_build_from_source(
            &context,
            std::str::from_utf8(program)?,
            "-cl-std=CL3.0 -w",
        )?,
    };
    let (kernel, queue) = (
        Kernel::create(&program, "test")?,
        CommandQueue::create_default(&context, 0)?,
    );
    let (mut output, mut input) = (vec![0; WORK_ITEMS * OUTPUTS], input());
    let mut texels = vec![0; IMAGE_SIZE.iter().product()];
    let images = if kernel.num_args()? == 4 {
        vec![image(&context, &mut input)?, image(&context, &mut texels)?]
    } else {
        Vec::new()
    };
    // SAFETY: each pointer is to as many words as the call is told, and the reads block.
    unsafe {
        let buffer = |words: &mut Vec<u32>| {
            Buffer::<u32>::create(
                &context,
                CL_MEM_COPY_HOST_PTR,
                words.len(),
                words.as_mut_ptr().cast(),
            )
        };
        let (results, operands) = (buffer(&mut output)?, buffer(&mut input)?);
        let mut launch = ExecuteKernel::new(&kernel);
        launch.set_arg(&results).set_arg(&operands);
        for image in &images {
            launch.set_arg(image);
        }
        launch
            .set_global_work_size(WORK_ITEMS)
            .set_local_work_size(GROUP_SIZE)
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&results, CL_BLOCKING, 0, &mut output, &[])?;
        if let Some(written) = images.last() {
            let into = texels.as_mut_ptr().cast();
            queue.enqueue_read_image(
                written,
                CL_BLOCKING,
                [0; 3].as_ptr(),
                IMAGE_SIZE.as_ptr(),
                0,
                0,
                into,
                &[],
            )?;
            output.extend(texels);
        }
    }
    Ok(output)
}
