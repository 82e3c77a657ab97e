//! Draws one frame with wgpu, and reads it back.

use wgpu::util::DeviceExt;
use wgpu::{BindingResource, BufferUsages, TextureFormat, TextureUsages};

const SIDE: u32 = 128;
const TILES: u32 = 16;
const COLOR: TextureFormat = TextureFormat::Rgba8UnormSrgb;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;

fn main() {
    // wgpu would otherwise load the validation layer itself in a debug build.
    let flags = wgpu::InstanceFlags::DEBUG;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).expect("an adapter");
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).expect("a device");

    let buffer = |label, contents: &[u8], usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: Some(label), contents, usage })
    };
    let light = buffer("light", [1.0f32, 0.9, 0.7, 0.39].map(f32::to_le_bytes).as_flattened(), BufferUsages::UNIFORM);
    let tiles = buffer("tiles", &[0; 16 * TILES as usize], BufferUsages::STORAGE | BufferUsages::VERTEX);
    let pixels =
        buffer("pixels", &vec![0; (4 * SIDE * SIDE) as usize], BufferUsages::COPY_DST | BufferUsages::MAP_READ);
    let texels: Vec<_> = (0..64u32).map(|index| (index * 37 % 199 + 56) as u8).collect();
    let pattern = texture("pattern", 4, COLOR, TextureUsages::TEXTURE_BINDING);
    let pattern =
        device.create_texture_with_data(&queue, &pattern, Default::default(), &texels).create_view(&Default::default());
    let sampler =
        device.create_sampler(&wgpu::SamplerDescriptor { mag_filter: wgpu::FilterMode::Linear, ..Default::default() });
    let frame = device.create_texture(&texture(
        "frame",
        SIDE,
        COLOR,
        TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
    ));
    let depth = device.create_texture(&texture("depth", SIDE, DEPTH, TextureUsages::RENDER_ATTACHMENT));

    let (placing, drawing) = pipelines(&device);
    let group = |layout, resources: &[(u32, BindingResource)]| {
        let entries: Vec<_> =
            resources.iter().cloned().map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries })
    };
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&placing);
    let inputs = [(0, tiles.as_entire_binding()), (1, light.as_entire_binding())];
    pass.set_bind_group(0, &group(placing.get_bind_group_layout(0), &inputs), &[]);
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);

    let mut pass = begin_pass(&mut encoder, &frame, &depth);
    pass.set_pipeline(&drawing);
    let inputs = [
        (1, light.as_entire_binding()),
        (2, BindingResource::TextureView(&pattern)),
        (3, BindingResource::Sampler(&sampler)),
    ];
    pass.set_bind_group(0, &group(drawing.get_bind_group_layout(0), &inputs), &[]);
    pass.set_vertex_buffer(0, tiles.slice(..));
    pass.draw(0..4, 0..TILES);
    drop(pass);

    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
    encoder.copy_texture_to_buffer(
        frame.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer: &pixels, layout },
        frame.size(),
    );
    queue.submit([encoder.finish()]);
    pixels.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("the pixels"));
    device.poll(wgpu::PollType::wait_indefinitely()).expect("the frame");
}

fn texture(label: &str, side: u32, format: TextureFormat, usage: TextureUsages) -> wgpu::TextureDescriptor<'_> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

fn pipelines(device: &wgpu::Device) -> (wgpu::ComputePipeline, wgpu::RenderPipeline) {
    let module = &device.create_shader_module(wgpu::include_wgsl!("tiles.wgsl"));
    let placing = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("place"),
        layout: None,
        module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let tiles = wgpu::VertexBufferLayout {
        array_stride: 16,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![0 => Float32x4],
    };
    let drawing = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("draw"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(tiles)],
        },
        primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..Default::default() },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(COLOR.into())],
        }),
        multiview_mask: None,
        cache: None,
    });
    (placing, drawing)
}

fn begin_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    frame: &wgpu::Texture,
    depth: &wgpu::Texture,
) -> wgpu::RenderPass<'a> {
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("tiles"),
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &frame.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store },
        })],
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: &depth.create_view(&Default::default()),
            depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Discard }),
            stencil_ops: None,
        }),
        ..Default::default()
    })
}
