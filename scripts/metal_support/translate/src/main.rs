//! Translates a WGSL kernel on stdin to Metal's language on stdout, with wgpu's options.
//!
//! Binding n becomes buffer n. The immediates and the buffers' sizes take the next two slots. A
//! last comment lists the bindings whose sizes the kernel expects, in order.

use std::error::Error;
use std::io;
use std::process::ExitCode;

use naga::back::msl;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, Module, ShaderStage, StorageAccess};

const ENTRY_POINT: &str = "main";
const BUFFER_SLOTS: usize = 31;

fn resources(module: &Module) -> Result<msl::EntryPointResources, Box<dyn Error>> {
    let mut found = msl::EntryPointResources::default();
    let mut has_immediates = false;
    for (_, variable) in module.global_variables.iter() {
        has_immediates |= variable.space == AddressSpace::Immediate;
        let Some(binding) = variable.binding else {
            continue;
        };
        let target = msl::BindTarget {
            buffer: Some(binding.binding.try_into()?),
            mutable: matches!(
                variable.space,
                AddressSpace::Storage { access } if access.contains(StorageAccess::STORE)
            ),
            ..Default::default()
        };
        found.resources.insert(binding, target);
    }
    let bindings = found.resources.len();
    let sizes_slot = bindings + usize::from(has_immediates);
    if sizes_slot >= BUFFER_SLOTS {
        return Err(format!("{bindings} bindings do not fit Metal's buffer slots").into());
    }
    found.immediates_buffer = has_immediates.then_some(bindings as u8);
    found.sizes_buffer = Some(sizes_slot as u8);
    Ok(found)
}

fn sized_bindings(module: &Module) -> Vec<String> {
    module
        .global_variables
        .iter()
        .filter(|(_, variable)| {
            module.types[variable.ty]
                .inner
                .is_dynamically_sized(&module.types)
        })
        .filter_map(|(_, variable)| Some(variable.binding?.binding.to_string()))
        .collect()
}

fn translate(source: &str) -> Result<String, Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(source).map_err(|e| e.emit_to_string(source))?;
    let info = Validator::new(
        ValidationFlags::all(),
        Capabilities::all() - Capabilities::FLOAT64,
    )
    .validate(&module)
    .map_err(|e| e.emit_to_string(source))?;
    let options = msl::Options {
        lang_version: (3, 1),
        per_entry_point_map: [(ENTRY_POINT.to_string(), resources(&module)?)].into(),
        fake_missing_bindings: false,
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            buffer: BoundsCheckPolicy::Restrict,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let pipeline = msl::PipelineOptions {
        entry_point: Some((ShaderStage::Compute, ENTRY_POINT.to_string())),
        ..Default::default()
    };
    let (text, _) = msl::write_string(&module, &info, &options, &pipeline)?;
    Ok(format!(
        "{text}// Sized bindings: {}\n",
        sized_bindings(&module).join(" ")
    ))
}

fn main() -> ExitCode {
    let source = io::read_to_string(io::stdin()).map_err(Box::from);
    match source.and_then(|text| translate(&text)) {
        Ok(metal) => {
            print!("{metal}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
