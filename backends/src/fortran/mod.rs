//! `STEM_mod.f90`: a Fortran 2008 type for each stencil, which runs on assumed-shape arrays.

mod halos;
mod stream;
mod text;

use std::collections::BTreeMap;

use foehn_middle::exchange::Exchange;
use foehn_middle::scalar::Scalar;
use foehn_middle::signature::{FieldParam, Signature};

use self::text::{LONGEST_NAME, identifiers, wrap};
use crate::c::{self, Interface};
use crate::code::{banner, commas, harmless};
use crate::mpi;

/// What every procedure of the module may refer to.
const IMPORTED: &str = "c_associated c_bool c_char c_double c_f_pointer c_float c_int c_int8_t c_int16_t c_int32_t \
    c_int64_t c_intptr_t c_loc c_null_char c_null_ptr c_ptr";

/// What cannot name a type: intrinsic types, and whatever else the module's procedures use.
const NOT_TYPES: &str = "character comm complex doublecomplex doubleprecision errmsg error_unit halo halo_high \
    int integer iso_c_binding iso_fortran_env len logical present real self size stat transfer trim value";

const DIMS: &str = "
  type, bind(c) :: foehn_dims
    integer(c_int64_t) :: rank, shape(6), stride(6)
  end type
";

/// Who fills the halos.
#[derive(Clone, Copy)]
pub enum Halos<'a> {
    Caller,
    /// `op%fill_halos` can, which needs the C of [`c::Options::halos`].
    Boundaries,
    /// Each run does, with an exchange for each signature.
    Exchanges(&'a [Exchange]),
}

/// The module `STEM_mod`, or with exchanges, `STEM_mpi_mod`.
pub fn module(stem: &str, signatures: &[Signature], halos: Halos) -> String {
    match halos {
        Halos::Exchanges(_) => module_of(stem, "_mpi_mod", &mpi::interfaces(signatures), halos),
        _ => module_of(stem, "_mod", &c::interfaces(signatures.iter()), halos),
    }
}

/// The module `STEM_cuda_mod`. It takes only the addresses of elements, which may be a device's.
pub fn cuda_module(stem: &str, signatures: &[Signature]) -> String {
    module_of(stem, "_cuda_mod", &c::cuda::interfaces(signatures.iter()), Halos::Caller)
}

fn module_of(stem: &str, suffix: &str, interfaces: &[Interface], halos: Halos) -> String {
    let exchanges = if let Halos::Exchanges(all) = halos { Some(all) } else { None };
    let can_fill = matches!(halos, Halos::Boundaries);
    let plain_stem = stem.replace(|c: char| c.is_ascii_punctuation() || c == ' ', "_");
    let module =
        identifiers([&*plain_stem].into_iter(), "", LONGEST_NAME - suffix.len()).remove(0) + suffix;
    let reserved = format!("{module} {IMPORTED} {NOT_TYPES}");
    let types = identifiers(interfaces.iter().map(|it| it.name.as_str()), &reserved, LONGEST_NAME);
    let stencils: Vec<_> = (0..interfaces.len())
        .map(|index| {
            let exchange = exchanges.map(|it| &it[index]);
            Stencil::new(index, &interfaces[index], &types[index], exchange, can_fill)
        })
        .collect();

    let mut text = format!(
        "! {}
module {module}
  use, intrinsic :: iso_c_binding, only: {}
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
",
        banner(stem),
        commas(IMPORTED.split_whitespace())
    );
    if !stencils.is_empty() {
        text += concat!("\n", include_str!("types.f90"));
        text.extend(interfaces.iter().any(|it| it.signature.has_dims()).then_some(DIMS));
        text.extend(can_fill.then_some(halos::TYPE));
        text.extend(stencils.iter().map(Stencil::declaration));
        text += "\ncontains\n";
        text.extend(stencils.iter().map(Stencil::procedures));
        let fields = interfaces.iter().flat_map(|it| &it.signature.fields);
        let kinds: BTreeMap<_, _> = fields.map(|field| (describer(field), field)).collect();
        text.extend(kinds.values().copied().map(define_describer));
        if kinds.values().any(|field| rank(field) > 0) {
            text += concat!("\n", include_str!("stride.f90"));
        }
        text += concat!("\n", include_str!("support.f90"));
        text.extend(can_fill.then_some(halos::SUPPORT));
    }
    wrap(&(text + "end module\n"))
}

/// Fortran has no half precision, so an f16 is passed as its bits.
fn scalar_type(ty: Scalar) -> &'static str {
    match ty {
        Scalar::I1 => "logical(c_bool)",
        Scalar::I8 => "integer(c_int8_t)",
        Scalar::I16 | Scalar::F16 => "integer(c_int16_t)",
        Scalar::I32 => "integer(c_int32_t)",
        Scalar::I64 => "integer(c_int64_t)",
        Scalar::F32 => "real(c_float)",
        Scalar::F64 => "real(c_double)",
    }
}

/// `(:, :)`, or nothing for a field without axes.
fn subscripts(each: impl Iterator<Item = impl AsRef<str>>) -> String {
    Some(commas(each)).filter(|it| !it.is_empty()).map_or(String::new(), |it| format!("({it})"))
}

fn rank(field: &FieldParam) -> usize {
    field.axes.iter().count() + field.dims.rank()
}

fn assumed_shape(field: &FieldParam) -> String {
    subscripts(std::iter::repeat_n(":", rank(field)))
}

fn describer(field: &FieldParam) -> String {
    let data =
        if field.dims.is_empty() { String::new() } else { format!("_{}", field.dims.rank()) };
    format!("foehn_describe_{}{}{data}", field.element, field.axes)
}

/// Strides come from the addresses of elements, which every compiler can take of any section.
fn define_describer(field: &FieldParam) -> String {
    let (bytes, data_rank) = (field.element.bytes(), field.dims.rank());
    let element =
        |second| subscripts((1..=rank(field)).map(|it| if it == second { "2" } else { "1" }));
    let axes = field.axes.iter().map(|axis| ("field", axis as usize + 1));
    let (mut shapes, mut strides) = (String::new(), String::new());
    for (dimension, (record, at)) in (1..).zip(axes.chain((1..=data_rank).map(|at| ("dims", at)))) {
        let second = element(dimension);
        shapes += &format!("    {record}%shape({at}) = size(array, {dimension}, c_int64_t)\n");
        strides += &format!(
            "    if ({record}%shape({at}) > 1) call foehn_set_stride({record}%stride({at}), field%element, field%data, c_loc(array{second}), {bytes})\n"
        );
    }
    if rank(field) > 0 {
        shapes += "    if (size(array, kind=c_int64_t) == 0) return\n";
    }
    let (param, dims) = match data_rank {
        0 => Default::default(),
        rank => (
            ", dims",
            format!(
                "    type(foehn_dims), intent(out) :: dims\n    dims = foehn_dims({rank}, 0, 0)\n"
            ),
        ),
    };
    format!(
        "
  function {}(array{param}) result(field)
    {}, intent(in), target, optional :: array{}
    type(foehn_field) :: field
{dims}    field = foehn_field(c_null_ptr, 0, 1, 0)
    if (.not. present(array)) return
    field%element = {}
{shapes}    field%data = c_loc(array{})
{strides}  end function
",
        describer(field),
        scalar_type(field.element),
        assumed_shape(field),
        field.element as usize + 1,
        element(0)
    )
}

struct Stencil<'a> {
    interface: &'a Interface<'a>,
    exchange: Option<&'a Exchange>,
    can_fill: bool,
    /// The name of its type.
    name: &'a str,
    /// What its private procedures start with. A number keeps their names short and distinct.
    prefix: String,
    fields: Vec<String>,
    scalars: Vec<String>,
}

impl<'a> Stencil<'a> {
    fn new(
        index: usize,
        interface: &'a Interface,
        name: &'a str,
        exchange: Option<&'a Exchange>,
        can_fill: bool,
    ) -> Self {
        let Signature { fields, scalars, .. } = interface.signature;
        let reserved = format!("{name} self stat errmsg {IMPORTED}");
        let fields = identifiers(fields.iter().map(|it| it.name.as_str()), &reserved, LONGEST_NAME);
        let scalars =
            identifiers(scalars.iter().map(|it| it.name.as_str()), "", LONGEST_NAME - "set_".len());
        Stencil {
            interface,
            exchange,
            can_fill,
            name,
            prefix: format!("foehn_{}", index + 1),
            fields,
            scalars,
        }
    }

    /// The text, if the C takes an array of data dimensions after that of the fields.
    fn with_dims<T: Default>(&self, text: T) -> T {
        if self.interface.signature.has_dims() { text } else { T::default() }
    }

    /// The names of those arrays in an interface, and their declarations.
    fn c_arrays(&self) -> (String, String) {
        let dims = self.with_dims("      type(foehn_dims) :: dims(*)\n");
        (
            format!("fields{}", self.with_dims(", dims")),
            format!("      type(foehn_field) :: fields(*)\n{dims}"),
        )
    }

    /// The declarations of those arrays, the statements that fill them, and their names.
    fn described(&self) -> [String; 3] {
        let count = self.fields.len();
        let describe = |((field, dummy), at): ((&FieldParam, _), usize)| {
            let dims = if field.dims.is_empty() {
                String::new()
            } else {
                format!(", foehn_all_dims({at})")
            };
            format!("    foehn_fields({at}) = {}({dummy}{dims})\n", describer(field))
        };
        let dims = self.with_dims(format!("    type(foehn_dims) :: foehn_all_dims({count})\n"));
        [
            format!("    type(foehn_field) :: foehn_fields({count})\n{dims}"),
            self.interface
                .signature
                .fields
                .iter()
                .zip(&self.fields)
                .zip(1..)
                .map(describe)
                .collect(),
            format!("foehn_fields{}", self.with_dims(", foehn_all_dims")),
        ]
    }

    fn declaration(&self) -> String {
        let Stencil { interface, name, prefix, .. } = self;
        let (signature, c_name) = (interface.signature, &interface.name);
        let (mut bindings, mut accessors) = (String::new(), String::new());
        for (index, member) in self.scalars.iter().enumerate() {
            let (scalar, c_member) = (&signature.scalars[index], &interface.scalars[index]);
            let ty = scalar_type(scalar.initial.ty());
            bindings += &format!(
                "    !> `{}`, which starts as {}
    procedure :: set_{member} => {prefix}_set_{index}, get_{member} => {prefix}_get_{index}
",
                harmless(&scalar.name),
                scalar.initial
            );
            accessors += &format!(
                r#"    subroutine {prefix}_c_set_{index}(self, value) bind(c, name="{c_name}_set_{c_member}")
      import
      type(c_ptr), value :: self
      {ty}, value :: value
    end subroutine
    {ty} function {prefix}_c_get_{index}(self) bind(c, name="{c_name}_get_{c_member}")
      import
      type(c_ptr), value :: self
    end function
"#
            );
        }
        if interface.is_cuda {
            bindings += &format!("    procedure :: use_stream => {prefix}_use_stream\n");
            accessors += &self.stream_interface();
        }
        if self.can_fill {
            bindings += &format!("    procedure :: fill_halos => {prefix}_fill_halos\n");
            accessors += &self.fill_interface();
        }
        let (place, create, comm) = match self.exchange {
            Some(_) => (
                "this rank's block of a grid",
                format!(r#"(comm, domain) bind(c, name="foehn_{c_name}_create_f")"#),
                "      integer(c_int), value :: comm\n",
            ),
            None => ("one domain", format!(r#"(domain) bind(c, name="{c_name}_create")"#), ""),
        };
        let (shown, (arrays, array_types)) = (harmless(&signature.name), self.c_arrays());
        format!(
            r#"
  !> The stencil `{shown}` on {place}. A copy of it refers to the same object.
  type, public :: {name}
    type(c_ptr), private :: handle = c_null_ptr
  contains
    procedure :: create => {prefix}_create, run => {prefix}_run, destroy => {prefix}_destroy
{bindings}  end type

  interface
    type(c_ptr) function {prefix}_c_create{create}
      import
{comm}      type(foehn_domain), intent(in) :: domain
    end function
    integer(c_int) function {prefix}_c_run(self, {arrays}) bind(c, name="{c_name}_run_fields")
      import
      type(c_ptr), value :: self
{array_types}    end function
    type(c_ptr) function {prefix}_c_error(self) bind(c, name="{c_name}_error")
      import
      type(c_ptr), value :: self
    end function
    subroutine {prefix}_c_destroy(self) bind(c, name="{c_name}_destroy")
      import
      type(c_ptr), value :: self
    end subroutine
{accessors}  end interface
"#
        )
    }

    fn procedures(&self) -> String {
        let Stencil { name, prefix, .. } = self;
        let (comm, comm_type, handle) = match self.exchange {
            Some(_) => ("comm, ", "    integer, intent(in) :: comm\n", "int(comm, c_int), "),
            None => ("", "", ""),
        };
        let no_dims = self.with_dims(", [foehn_dims(0, 0, 0)]");
        let mut text = format!(
            "
  !> `size` counts the points along i, j and k, with `halo` of them at each end: 3, 3 and 0 unless given.
  !> `halo_high` sets the high ends apart.
  subroutine {prefix}_create(self, {comm}size, halo, halo_high, stat, errmsg)
    class({name}), intent(inout) :: self
{comm_type}    integer, intent(in) :: size(3)
    integer, intent(in), optional :: halo(3), halo_high(3)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: foehn_status
    call {prefix}_c_destroy(self%handle)
    self%handle = {prefix}_c_create({handle}foehn_make_domain(size, halo, halo_high))
    foehn_status = 0
    ! An object that could not be set up answers every run with the cause, and reads no field.
    if (c_associated({prefix}_c_error(self%handle))) foehn_status = {prefix}_c_run(self%handle, [foehn_field(c_null_ptr, 0, 0, 0)]{no_dims})
    call foehn_report(foehn_status, {prefix}_c_error(self%handle), stat, errmsg)
  end subroutine

  subroutine {prefix}_destroy(self)
    class({name}), intent(inout) :: self
    call {prefix}_c_destroy(self%handle)
    self%handle = c_null_ptr
  end subroutine
"
        );
        text += &self.run();
        text.extend(self.interface.is_cuda.then(|| self.use_stream()));
        text.extend(self.can_fill.then(|| self.fill_halos()));
        text.extend((0..self.scalars.len()).map(|index| self.accessors(index)));
        text
    }

    fn run(&self) -> String {
        let Stencil { interface, name, prefix, .. } = self;
        let signature = interface.signature;
        let (mut params, mut dummies) = (String::new(), String::new());
        let [locals, described, arrays] = self.described();
        for ((index, field), dummy) in signature.fields.iter_enumerated().zip(&self.fields) {
            let is_changed =
                signature.writes(index) || self.exchange.is_some_and(|it| it.fills(index));
            params += &format!("{dummy}, ");
            dummies += &format!(
                "    !> `{}`: {}\n    {}, intent({}), target :: {dummy}{}\n",
                harmless(&field.name),
                c::describe_field(signature, index),
                scalar_type(field.element),
                if is_changed { "inout" } else { "in" },
                assumed_shape(field)
            );
        }
        format!(
            "
  !> Runs once, in place. The first element of each array is its first halo point, whatever its bounds.
  subroutine {prefix}_run(self, {params}stat, errmsg)
    class({name}), intent(inout) :: self
{dummies}    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
{locals}    integer(c_int) :: foehn_status
    if (.not. foehn_is_created(self%handle, stat, errmsg)) return
{described}    foehn_status = {prefix}_c_run(self%handle, {arrays})
    call foehn_report(foehn_status, {prefix}_c_error(self%handle), stat, errmsg)
  end subroutine
"
        )
    }

    /// A flag is a default logical, so that `.true.` can be passed.
    fn accessors(&self, index: usize) -> String {
        let Stencil { interface, name, prefix, .. } = self;
        let element = interface.signature.scalars[index].initial.ty();
        let (ty, argument) = match element {
            Scalar::I1 => ("logical", "logical(value, c_bool)"),
            _ => (scalar_type(element), "value"),
        };
        format!(
            "
  subroutine {prefix}_set_{index}(self, value)
    class({name}), intent(inout) :: self
    {ty}, intent(in) :: value
    if (foehn_is_created(self%handle)) call {prefix}_c_set_{index}(self%handle, {argument})
  end subroutine

  function {prefix}_get_{index}(self) result(value)
    class({name}), intent(in) :: self
    {ty} :: value
    if (.not. foehn_is_created(self%handle)) error stop 1
    value = {prefix}_c_get_{index}(self%handle)
  end function
"
        )
    }
}
