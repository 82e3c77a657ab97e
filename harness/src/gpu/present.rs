//! Puts finished frames in a window, through a swapchain. It draws nothing: a frame is copied as it is.

use std::ffi::CStr;
use std::sync::Arc;
use std::time::Duration;

use ash::{khr, vk};
use vk_sync::{AccessType, ImageBarrier};
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

use super::arena::Arena;
use super::device::{self, Device};
use super::instance::{self, Instance, Physical};
use super::{GpuError, Message, SetupError, Validation, called, caps};
use crate::plan::{BufferPlan, DeviceRequest};

/// How long the device may take over a frame.
const TIMEOUT: Duration = Duration::from_secs(60);
/// How long to wait for an image. A hidden window may get none until it is shown again.
const ACQUIRE_NANOSECONDS: u64 = 250_000_000;

/// Formats whose bytes reach the screen unchanged, and whether red is their first byte.
const FORMATS: [(vk::Format, bool); 4] = [
    (vk::Format::B8G8R8A8_UNORM, false),
    (vk::Format::B8G8R8A8_SRGB, false),
    (vk::Format::R8G8B8A8_UNORM, true),
    (vk::Format::R8G8B8A8_SRGB, true),
];

/// A window's surface, which keeps the window and the instance alive.
struct Surface {
    raw: vk::SurfaceKHR,
    calls: khr::surface::Instance,
    instance: Arc<Instance>,
    window: Arc<Window>,
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: the presenter has destroyed its swapchain by now.
        unsafe { self.calls.destroy_surface(self.raw, None) };
    }
}

pub(crate) struct Presenter {
    swapchain: vk::SwapchainKHR,
    images: Vec<vk::Image>,
    /// The size of the images. Zero if the swapchain must be made anew.
    extent: vk::Extent2D,
    format: (vk::SurfaceFormatKHR, bool),
    calls: khr::swapchain::Device,
    device: Arc<Device>,
    physical: Physical,
    surface: Surface,
}

/// What became of a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presented {
    Shown,
    /// The window has no area.
    Hidden,
    /// The window has changed, or is busy; another try may succeed.
    Again,
}

impl Presenter {
    /// Opens the best device that can show this window, which need not be the one that renders.
    pub fn new(window: &Arc<Window>, validation: Validation) -> Result<Self, SetupError> {
        let gone = |_| GpuError::Call("the window system", vk::Result::ERROR_SURFACE_LOST_KHR);
        let display = window.display_handle().map_err(gone)?;
        let handle = window.window_handle().map_err(gone)?;
        let names = ash_window::enumerate_required_extensions(display.as_raw()).map_err(called("the window system"))?;
        // SAFETY: ash-window gives pointers to static C strings.
        let names: Vec<_> = names.iter().map(|&name| unsafe { CStr::from_ptr(name) }).collect();
        let instance = Arc::new(Instance::new(validation, &names)?);
        // SAFETY: the instance has the extensions for this display, and `Surface` keeps it and the window alive.
        let raw = unsafe {
            ash_window::create_surface(&instance.entry, &instance.raw, display.as_raw(), handle.as_raw(), None)
        };
        let calls = khr::surface::Instance::new(&instance.entry, &instance.raw);
        let surface =
            Surface { raw: raw.map_err(called("vkCreateSurfaceKHR"))?, calls, instance, window: Arc::clone(window) };

        let mut physicals = surface.instance.devices()?;
        let formats: Vec<_> = physicals.iter().map(|physical| surface.format(physical)).collect();
        for (physical, _) in physicals.iter_mut().zip(&formats).filter(|(_, format)| format.is_none()) {
            physical.info.unusable = Some("it cannot show this window".into());
        }
        let infos: Vec<_> = physicals.iter().map(|physical| physical.info.clone()).collect();
        let index = instance::choose(&infos, None)?;
        let physical = physicals.swap_remove(index);
        let format = formats[index].ok_or(SetupError::NoDevice)?;
        let extensions = [khr::swapchain::NAME.to_string_lossy().into_owned()].into();
        let request = DeviceRequest { extensions, ..DeviceRequest::default() };
        let caps = caps::query(&surface.instance, physical.raw)?;
        let request = device::complete(&request, &caps);
        let device = Arc::new(Device::new(&surface.instance, &physical, &caps, &request)?);
        let calls = khr::swapchain::Device::new(&surface.instance.raw, &device.raw);
        let (swapchain, extent) = Default::default();
        let presenter = Self { swapchain, images: Vec::new(), extent, format, calls, device, physical, surface };
        // What the layer says of its own settings is not the window's doing.
        presenter.messages();
        Ok(presenter)
    }

    /// What the validation layer has said since the last call.
    pub fn messages(&self) -> Vec<Message> {
        let mut messages = Vec::new();
        self.surface.instance.inbox.deliver(None, &[], &mut messages);
        messages
    }

    /// Shows a frame. `paint` is given the width and height, and returns that many RGBA pixels, top row first.
    pub fn present(&mut self, paint: impl FnOnce([u32; 2]) -> Vec<[u8; 4]>) -> Result<Presented, GpuError> {
        // SAFETY: the device can present to this surface, and both are alive.
        let offer =
            unsafe { self.surface.calls.get_physical_device_surface_capabilities(self.physical.raw, self.surface.raw) }
                .map_err(called("vkGetPhysicalDeviceSurfaceCapabilitiesKHR"))?;
        let extent = self.surface.extent(&offer);
        if extent.width == 0 || extent.height == 0 {
            return Ok(Presented::Hidden);
        }
        let shown = if extent == self.extent { Ok(()) } else { self.rebuild(&offer, extent) };
        match shown.and_then(|()| self.show(paint)) {
            Ok(()) => Ok(Presented::Shown),
            Err(GpuError::Call(_, vk::Result::TIMEOUT | vk::Result::NOT_READY)) => Ok(Presented::Again),
            Err(GpuError::Call(_, vk::Result::ERROR_OUT_OF_DATE_KHR)) => {
                self.extent = vk::Extent2D::default();
                Ok(Presented::Again)
            }
            Err(error) => Err(error),
        }
    }

    fn rebuild(&mut self, offer: &vk::SurfaceCapabilitiesKHR, extent: vk::Extent2D) -> Result<(), GpuError> {
        self.release();
        // Every frame is opaque, so any way of compositing will do; the lowest bit is the plainest.
        let alphas = offer.supported_composite_alpha.as_raw();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface.raw)
            .min_image_count(offer.min_image_count)
            .image_format(self.format.0.format)
            .image_color_space(self.format.0.color_space)
            .image_extent(extent)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
            .pre_transform(offer.current_transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alphas & alphas.wrapping_neg()))
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true);
        // SAFETY: the surface offers all of this, FIFO is always there, and the surface has no other swapchain.
        unsafe {
            self.swapchain = self.calls.create_swapchain(&info, None).map_err(called("vkCreateSwapchainKHR"))?;
            self.images = self.calls.get_swapchain_images(self.swapchain).map_err(called("vkGetSwapchainImagesKHR"))?;
        }
        self.extent = extent;
        Ok(())
    }

    /// The host waits for each step, so no semaphore is needed.
    fn show(&mut self, paint: impl FnOnce([u32; 2]) -> Vec<[u8; 4]>) -> Result<(), GpuError> {
        let vk::Extent2D { width, height } = self.extent;
        let mut pixels = paint([width, height]);
        assert_eq!(pixels.len(), width as usize * height as usize, "a frame fills the window");
        if !self.format.1 {
            pixels.iter_mut().for_each(|pixel| pixel.swap(0, 2));
        }
        let data = Arc::new(pixels.into_flattened());
        let device = &self.device.raw;
        let mut arena = Arena::new(&self.device);
        let usage = vk::BufferUsageFlags::TRANSFER_SRC;
        let frame = arena.buffer(&BufferPlan::new("frame", data.len() as u64, data, usage))?.raw;
        let (fence, (_, commands)) = (arena.fence(&vk::FenceCreateInfo::default())?, arena.command_buffer()?);
        self.device.begin(commands)?;
        // SAFETY: the swapchain is current and the fence new. Once it is waited for, the image is ours.
        let index = unsafe {
            let (index, _) = (self.calls)
                .acquire_next_image(self.swapchain, ACQUIRE_NANOSECONDS, vk::Semaphore::null(), fence)
                .map_err(called("vkAcquireNextImageKHR"))?;
            device.wait_for_fences(&[fence], true, u64::MAX).map_err(called("vkWaitForFences"))?;
            device.reset_fences(&[fence]).map_err(called("vkResetFences"))?;
            index
        };
        let image = self.images[index as usize];
        let color = vk::ImageAspectFlags::COLOR;
        let transition = |previous: &[AccessType], next: AccessType| {
            let barrier = ImageBarrier {
                previous_accesses: previous,
                next_accesses: &[next],
                discard_contents: previous.is_empty(),
                src_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
                dst_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
                image,
                range: vk::ImageSubresourceRange::default().aspect_mask(color).level_count(1).layer_count(1),
                ..ImageBarrier::default()
            };
            vk_sync::cmd::pipeline_barrier(device, commands, None, &[], &[barrier]);
        };
        let region = vk::BufferImageCopy::default()
            .image_subresource(vk::ImageSubresourceLayers::default().aspect_mask(color).layer_count(1))
            .image_extent(self.extent.into());
        transition(&[], AccessType::TransferWrite);
        // SAFETY: the buffer holds one texel for each of the image's, as asserted above.
        unsafe {
            device.cmd_copy_buffer_to_image(commands, frame, image, vk::ImageLayout::TRANSFER_DST_OPTIMAL, &[region]);
        }
        transition(&[AccessType::TransferWrite], AccessType::Present);
        self.device.submit(commands, fence, TIMEOUT)?;

        let swapchains = [self.swapchain];
        let indices = [index];
        let info = vk::PresentInfoKHR::default().swapchains(&swapchains).image_indices(&indices);
        // SAFETY: the image was acquired above, and the work that put it in the present layout has finished.
        unsafe { self.calls.queue_present(*self.device.queue(), &info) }.map(drop).map_err(called("vkQueuePresentKHR"))
    }

    /// Destroys the swapchain, if there is one.
    fn release(&mut self) {
        self.extent = vk::Extent2D::default();
        let swapchain = std::mem::take(&mut self.swapchain);
        if !self.device.is_hung() {
            // SAFETY: once the device is idle nothing uses the images. Destroying a null swapchain does nothing.
            unsafe {
                let _ = self.device.raw.device_wait_idle();
                self.calls.destroy_swapchain(swapchain, None);
            }
        }
    }
}

impl Drop for Presenter {
    fn drop(&mut self) {
        self.release();
    }
}

impl Surface {
    /// The format to use on a device, if it can copy frames to this surface.
    fn format(&self, physical: &Physical) -> Option<(vk::SurfaceFormatKHR, bool)> {
        let calls = &self.calls;
        let raw = physical.raw;
        // SAFETY: one instance made the surface and listed the device. The last two are asked only if it can present.
        let (offer, formats) = unsafe {
            calls.get_physical_device_surface_support(raw, physical.queue_family, self.raw).ok().filter(|&can| can)?;
            let offer = calls.get_physical_device_surface_capabilities(raw, self.raw).ok()?;
            (offer, calls.get_physical_device_surface_formats(raw, self.raw).ok()?)
        };
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        (FORMATS.into_iter().map(|(format, red_first)| (vk::SurfaceFormatKHR { format, color_space }, red_first)))
            .find(|(format, _)| formats.contains(format))
            .filter(|_| offer.supported_usage_flags.contains(vk::ImageUsageFlags::TRANSFER_DST))
    }

    /// The size that the swapchain must have. Wayland leaves it to us.
    fn extent(&self, offer: &vk::SurfaceCapabilitiesKHR) -> vk::Extent2D {
        if offer.current_extent.width != u32::MAX {
            return offer.current_extent;
        }
        let size = self.window.inner_size();
        let least = offer.min_image_extent;
        let most = offer.max_image_extent;
        vk::Extent2D {
            width: size.width.max(least.width).min(most.width),
            height: size.height.max(least.height).min(most.height),
        }
    }
}
