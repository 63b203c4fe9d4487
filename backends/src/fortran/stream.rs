//! `op%use_stream`, for a stencil on a GPU.

use super::Stencil;

impl Stencil<'_> {
    pub(super) fn stream_interface(&self) -> String {
        let (prefix, c_name) = (&self.prefix, &self.interface.name);
        format!(
            r#"    subroutine {prefix}_c_use_stream(self, stream) bind(c, name="{c_name}_use_stream")
      import
      type(c_ptr), value :: self, stream
    end subroutine
"#
        )
    }

    /// OpenACC and CUDA Fortran both give a stream as an integer.
    pub(super) fn use_stream(&self) -> String {
        let Stencil { name, prefix, .. } = self;
        format!(
            "
  !> Later runs queue their work on this CUDA stream. None of them waits for it.
  subroutine {prefix}_use_stream(self, value)
    class({name}), intent(inout) :: self
    integer(c_intptr_t), intent(in) :: value
    if (foehn_is_created(self%handle)) call {prefix}_c_use_stream(self%handle, transfer(value, c_null_ptr))
  end subroutine
"
        )
    }
}
