//! `op%fill_halos`.

use super::text::{LONGEST_NAME, identifiers};
use super::{Stencil, assumed_shape, scalar_type};

pub const TYPE: &str = "
  type, bind(c) :: foehn_boundary
    integer(c_int) :: kind
    real(c_double) :: value
  end type
";

pub const SUPPORT: &str = concat!("\n", include_str!("halos.f90"));

impl Stencil<'_> {
    pub(super) fn fill_interface(&self) -> String {
        let (prefix, c_name) = (&self.prefix, &self.interface.name);
        let (arrays, array_types) = self.c_arrays();
        format!(
            r#"    integer(c_int) function {prefix}_c_fill(self, along, {arrays}) bind(c, name="foehn_{c_name}_fill")
      import
      type(c_ptr), value :: self
      type(foehn_boundary) :: along(3)
{array_types}    end function
"#
        )
    }

    pub(super) fn fill_halos(&self) -> String {
        let Stencil { interface, name, prefix, fields, .. } = self;
        let taken = format!("{name} {}", fields.join(" "));
        let own = identifiers(["boundary", "value"].into_iter(), &taken, LONGEST_NAME);
        let (boundary, value) = (&own[0], &own[1]);
        let (mut params, mut dummies) = (String::new(), String::new());
        let [locals, described, arrays] = self.described();
        for (field, dummy) in interface.signature.fields.iter().zip(fields) {
            let (ty, shape) = (scalar_type(field.element), assumed_shape(field));
            params += &format!("{dummy}, ");
            dummies += &format!("    {ty}, intent(inout), target, optional :: {dummy}{shape}\n");
        }
        format!(
            r#"
  !> Fills the halos that a run reads, in the fields that are given. `{boundary}` is "periodic", "zero_gradient",
  !> "value" or "keep": one word for both i and j, or one for each axis, with commas between them.
  subroutine {prefix}_fill_halos(self, {boundary}, {params}{value}, stat, errmsg)
    class({name}), intent(inout) :: self
    character(*), intent(in) :: {boundary}
{dummies}    real(c_double), intent(in), optional :: {value}
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(foehn_boundary) :: foehn_along(3)
{locals}    integer(c_int) :: foehn_status
    if (.not. foehn_is_created(self%handle, stat, errmsg)) return
    if (.not. foehn_read_boundary({boundary}, {value}, foehn_along, stat, errmsg)) return
{described}    foehn_status = {prefix}_c_fill(self%handle, foehn_along, {arrays})
    call foehn_report(foehn_status, {prefix}_c_error(self%handle), stat, errmsg)
  end subroutine
"#
        )
    }
}
