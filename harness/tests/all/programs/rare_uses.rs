//! A rare but valid use of Vulkan is recorded rightly, or fails the command by name.
//!
//! The tests in [`frames`] are the programs. Each holds its own pixels to what Vulkan promises.

use super::on_test;
use crate::support::{Sandbox, assert_has, exited};

mod frames {
    use ash::vk;

    use crate::programs::vulkan::{Buffer, Gpu, Image};

    const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
    const SIDE: u32 = 2;

    /// Texels for a whole image, none of them alike.
    fn texels(first: u8) -> Vec<u8> {
        (first..).step_by(7).take((4 * SIDE * SIDE) as usize).collect()
    }

    fn frame(gpu: &Gpu) -> Image {
        gpu.image("frame", FORMAT, SIDE, 1)
    }

    fn write_on_device(gpu: &Gpu, buffer: &Buffer, bytes: &[u8]) {
        // SAFETY: the buffer has room, and the command buffer is recording outside a pass.
        unsafe { gpu.device.cmd_update_buffer(gpu.commands, buffer.raw, 0, bytes) };
        gpu.barrier(&[]);
    }

    fn shown(gpu: Gpu, buffer: &Buffer) -> Vec<u8> {
        let frame = frame(&gpu);
        gpu.copy(buffer, frame);
        gpu.finish(frame)
    }

    fn buffer_aliases(between: fn(&Gpu)) {
        let gpu = Gpu::new();
        let written = gpu.buffer(&texels(0));
        let read = gpu.alias(&written);
        write_on_device(&gpu, &written, &texels(100));
        between(&gpu);
        assert_eq!(shown(gpu, &read), texels(100));
    }

    #[test]
    fn buffer_aliases_in_one_submit() {
        buffer_aliases(|_| ());
    }

    #[test]
    fn buffer_aliases_in_two_submits() {
        buffer_aliases(Gpu::submit);
    }

    #[test]
    fn image_aliases() {
        let gpu = Gpu::new();
        let [written, read] = gpu.images(["written", "read"], FORMAT, SIDE, 1);
        gpu.upload(written, &texels(100));
        assert_eq!(gpu.finish(read), texels(100));
    }

    #[test]
    fn host_writes_over_the_device() {
        let gpu = Gpu::new();
        let buffer = gpu.buffer(&texels(0));
        write_on_device(&gpu, &buffer, &texels(100));
        gpu.submit();
        gpu.write(&buffer, &texels(0)[..8]);
        assert_eq!(shown(gpu, &buffer), [&texels(0)[..8], &texels(100)[8..]].concat());
    }

    fn query_results(between: fn(&Gpu)) {
        let gpu = Gpu::new();
        let buffer = gpu.buffer(&texels(100));
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1);
        let Gpu { device, commands, .. } = &gpu;
        // SAFETY: the query is reset and ended before its result is copied, and the buffer has room for that.
        unsafe {
            let pool = device.create_query_pool(&info, None).unwrap();
            device.cmd_reset_query_pool(*commands, pool, 0, 1);
            device.cmd_begin_query(*commands, pool, 0, Default::default());
            device.cmd_end_query(*commands, pool, 0);
            device.cmd_copy_query_pool_results(*commands, pool, 0, 1, buffer.raw, 0, 4, vk::QueryResultFlags::WAIT);
        }
        gpu.barrier(&[]);
        between(&gpu);
        // Nothing was drawn, so no sample passed.
        assert_eq!(shown(gpu, &buffer), [&[0; 4], &texels(100)[4..]].concat());
    }

    #[test]
    fn query_results_in_one_submit() {
        query_results(|_| ());
    }

    #[test]
    fn query_results_in_two_submits() {
        query_results(Gpu::submit);
    }

    fn plain(gpu: Gpu) {
        let buffer = gpu.buffer(&texels(100));
        assert_eq!(shown(gpu, &buffer), texels(100));
    }

    #[test]
    fn two_devices() {
        plain(Gpu::new());
        plain(Gpu::new());
    }

    #[test]
    fn hidden_extension() {
        plain(Gpu::with_extensions(&[ash::ext::transform_feedback::NAME]));
    }
}

/// Runs a command on one of [`frames`] in a new project.
#[track_caller]
fn start(code: i32, command: &str, frame: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("shaderproof.toml", "");
    let test = format!("programs::rare_uses::frames::{frame}");
    let text = exited(code, on_test(&sandbox, &format!("{command} --name rare"), &test).output().unwrap());
    (sandbox, text)
}

#[test]
fn what_changes_between_submits_is_replayed() {
    for frame in ["buffer_aliases_in_two_submits", "host_writes_over_the_device", "query_results_in_two_submits"] {
        let (sandbox, _) = start(0, "capture", frame);
        assert_has(&sandbox.expect(0, "run"), "1 passed");
    }
}

#[test]
fn what_cannot_be_recorded_is_named_and_gives_no_capture_or_golden() {
    for (frame, name) in [
        ("buffer_aliases_in_one_submit", "writes through another buffer"),
        ("image_aliases", "written through an alias, `read`"),
        ("query_results_in_one_submit", "query results"),
        ("two_devices", "more than one device"),
        ("hidden_extension", "VK_EXT_transform_feedback"),
    ] {
        let (sandbox, text) = start(1, "capture", frame);
        assert_has(&text, name);
        assert!(sandbox.files("scenes").is_empty() && sandbox.files("golden-images").is_empty(), "{frame}");

        let (sandbox, text) = start(1, "exec", frame);
        assert_has(&text, name);
        assert!(!sandbox.command("bless").output().unwrap().status.success(), "{frame}");
        assert!(sandbox.files("golden-images").is_empty(), "{frame}");
    }
}
