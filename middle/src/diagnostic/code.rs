//! The codes of all diagnostics. Their doc comments are the tables of `docs/diagnostics.md`, which
//! `INSTA_UPDATE=always cargo test -p foehn-middle --test codes` writes anew.

use std::fmt;

/// The codes under one heading of the manual.
pub struct Section {
    pub heading: &'static str,
    pub codes: &'static [Code],
}

macro_rules! codes {
    ($($heading:literal { $($(#[doc = $cause:literal])+ $code:ident = $name:literal,)+ })+) => {
        /// The kind of a fault. Users match on the names, so a released one never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($($(#[doc = $cause])+ $code,)+)+
        }

        impl Code {
            pub const SECTIONS: &[Section] =
                &[$(Section { heading: $heading, codes: &[$(Code::$code),+] }),+];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Code::$code => $name,)+)+
                }
            }

            /// The doc comment, as one line of Markdown.
            pub fn cause(self) -> &'static str {
                match self {
                    $($(Code::$code => concat!($($cause),+).trim_start(),)+)+
                }
            }
        }
    };
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

codes! {
    "Warnings" {
        /// A temporary is read at points where nothing has written it, and gives zero there.
        UnwrittenTemporary = "unwritten-temporary",
        /// A computed level is sure to lie outside the compute domain, so the nearest level inside
        /// is read.
        ClampedLevel = "clamped-level",
        /// An argument is neither read nor written.
        UnusedField = "unused-field",
        /// Many points write each cell of a field that lacks i or j.
        SharedCell = "shared-cell",
        /// `boundary_condition` has no effect.
        InertBoundaryCondition = "inert-boundary-condition",
        /// A word after `#pragma gtclang` means nothing.
        UnknownPragma = "unknown-pragma",
        /// `#warning`
        WarningDirective = "warning-directive",
        /// A schedule file names a stencil or field that the program lacks.
        StaleSchedule = "stale-schedule",
        /// A config file names a global that the program lacks.
        UnknownGlobal = "unknown-global",
        /// `foehn gtclang` does not know an option, or does not write the file that it asks for.
        IgnoredOption = "ignored-option",
        /// A stencil for a GPU calls a function that foehn does not compute itself, so its last
        /// bits may differ from a processor's.
        DeviceMaths = "device-maths",
        /// The C compiler has no OpenMP, so the code runs on one thread.
        NoOpenmp = "no-openmp",
        /// A tensor's file has no entries or no sizes, or holds regridding weights that give no means.
        DoubtfulInput = "doubtful-input",
    }

    "Errors in any language" {
        /// The text does not parse.
        Syntax = "syntax",
        /// The program is past one of the [limits](language.md#limits).
        Limit = "limit",
        /// Something is declared twice.
        DuplicateName = "duplicate-name",
        /// An operand or a name is of the wrong type or kind.
        TypeMismatch = "type-mismatch",
        /// An offset, bound, length or default is not known at compile time.
        NotConstant = "not-constant",
        /// A call has too many or too few arguments.
        ArgumentCount = "argument-count",
        /// A stencil or function calls itself.
        Recursion = "recursion",
        /// A field is accessed at an offset along an axis that it lacks.
        MissingAxis = "missing-axis",
        /// A field is written at a vertical offset.
        VerticalWrite = "vertical-write",
        /// A procedure assigns a parameter whose argument is a call.
        WriteToValue = "write-to-value",
        /// One `if` writes a field and reads it at another point of the plane, or feeds it back
        /// from ahead of the sweep.
        Race = "race",
        /// A local is read at another point.
        LocalAtOffset = "local-at-offset",
        /// Something other than a stored field is read at a computed level.
        ComputedLevel = "computed-level",
        /// Textual IR breaks a rule of the IR.
        InvalidIr = "invalid-ir",
        /// With `--columns`, a column depends on what another writes.
        CoupledColumns = "coupled-columns",
        /// One exchange of halos cannot give the result of a single rank; see [MPI](mpi.md).
        NotDistributable = "not-distributable",
    }

    "Errors in gtclang source and SIR" {
        /// A source or config file cannot be read.
        UnreadableFile = "unreadable-file",
        /// A header in quotes does not exist.
        IncludeNotFound = "include-not-found",
        /// A preprocessor directive is malformed or unmatched.
        Directive = "directive",
        /// `#error`
        ErrorDirective = "error-directive",
        /// A macro gets the wrong number of arguments, or pastes them into no token.
        MacroArguments = "macro-arguments",
        /// C++ that a stencil cannot hold, such as a loop or a pointer.
        UnsupportedSyntax = "unsupported-syntax",
        /// A number is malformed or does not fit its type.
        InvalidLiteral = "invalid-literal",
        /// A name is not declared before its use.
        UndeclaredName = "undeclared-name",
        /// A name fits two declarations equally well, as after two `using namespace` lines.
        AmbiguousName = "ambiguous-name",
        /// A local has the name of a field or parameter.
        HiddenField = "hidden-field",
        /// A stencil computes with a C++ variable or constant.
        FileScopeVariable = "file-scope-variable",
        /// A global, local or cast has a type that stencils lack, or a local needs a value.
        InvalidType = "invalid-type",
        /// A member is not a field of a stencil, a parameter of a function or a variable of
        /// `globals`.
        InvalidMember = "invalid-member",
        /// A stencil or function has no body.
        MissingDo = "missing-do",
        /// A stencil, function or `globals` stands inside a C++ function or class, or its head is
        /// malformed.
        MisplacedBlock = "misplaced-block",
        /// `#pragma gtclang` is not followed by a stencil or function.
        MisplacedPragma = "misplaced-pragma",
        /// A region, a call or another statement stands where it cannot.
        MisplacedStatement = "misplaced-statement",
        /// `return` is not the last statement of a function.
        MisplacedReturn = "misplaced-return",
        /// `Do` itself reads or writes a field.
        FieldOutsideRegion = "field-outside-region",
        /// A bound is not a level, or lies on the wrong axis.
        InvalidLevel = "invalid-level",
        /// An index names no axis, or lies outside a local array.
        InvalidIndex = "invalid-index",
        /// The target cannot be assigned here, or assignments are chained.
        InvalidAssignment = "invalid-assignment",
        /// A field, an offset or a direction is given for one of the others.
        ArgumentKind = "argument-kind",
        /// A `Do` with levels lacks `k_from` or `k_to`, or does not fit the other bodies.
        InvalidOverload = "invalid-overload",
        /// No body of a function has the levels of the calling region.
        NoOverload = "no-overload",
        /// Its procedure or fields are unfit, or a field has two.
        InvalidBoundaryCondition = "invalid-boundary-condition",
        /// A C++ function does not plainly take and return scalars, is a member of the stencil, or
        /// is declared in a header that was not read.
        UnsupportedFunction = "unsupported-function",
        /// A stencil calls a C++ function, which only `foehn gtclang` output can do.
        ExternCall = "extern-call",
        /// The config file is not JSON, lacks `"globals"` or holds a value of the wrong type.
        InvalidConfig = "invalid-config",
        /// A SIR file does not follow dawn's schema.
        InvalidSir = "invalid-sir",
        /// A SIR file is for an unstructured grid.
        UnstructuredGrid = "unstructured-grid",
        /// A stencil reaches further than `-max-halo` allows.
        MaxHalo = "max-halo",
    }

    "Errors in `stencil!`" {
        /// The file holds no `stencil!`.
        NoStencil = "no-stencil",
        /// Rust that a stencil cannot hold.
        Unsupported = "unsupported",
        /// A construct stands where it cannot.
        Misplaced = "misplaced",
        /// A variable or function is not declared.
        UnknownName = "unknown-name",
        /// A type is not one that stencils have.
        UnknownType = "unknown-type",
        /// A declaration takes the name of an index of the domain.
        ReservedName = "reserved-name",
        /// A `let` needs a value.
        MissingValue = "missing-value",
        /// A declared result is not returned.
        MissingReturn = "missing-return",
        /// A value is computed and dropped.
        UnusedValue = "unused-value",
        /// A literal does not fit its type, or a constant index lies outside its array.
        OutOfRange = "out-of-range",
        /// The target cannot be assigned.
        ReadOnly = "read-only",
        /// A public function has no sweep.
        NoSweep = "no-sweep",
        /// Something that needs a point stands outside every sweep.
        OutsideSweep = "outside-sweep",
        /// The range of a sweep is malformed or reversed.
        BadRange = "bad-range",
        /// A `while` or `loop` has no way to end.
        EndlessLoop = "endless-loop",
        /// An index is not an offset.
        BadOffset = "bad-offset",
        /// A `Sum`, `Min` or `Max` is used as something else.
        BadReduction = "bad-reduction",
        /// A scalar is read at an offset.
        OffsetOnScalar = "offset-on-scalar",
        /// A mutable variable is read at an offset.
        OffsetOnVariable = "offset-on-variable",
        /// Something is written at an offset where it cannot be.
        WriteAtOffset = "write-at-offset",
        /// A `let` is read ahead of the sweep.
        NotYetComputed = "not-yet-computed",
        /// A field feeds back into itself, and it is unclear whether old or new values are meant.
        AmbiguousFeedback = "ambiguous-feedback",
    }

    "Errors in tensor programs" {
        /// A tensor is assigned after it has been read or assigned, or with an operator such as `+=`.
        AssignedTwice = "assigned-twice",
        /// A tensor has two ranks, or an index stands where it cannot.
        BadIndex = "bad-index",
        /// A format is malformed, or does not suit the tensor's rank or its other uses.
        BadFormat = "bad-format",
        /// The library cannot compute the statement.
        BadExpansion = "bad-expansion",
        /// An option names no tensor that it applies to.
        UnknownTensor = "unknown-tensor",
        /// MKL is not installed.
        NoLibrary = "no-library",
    }

    "Errors in loops and sketches" {
        /// The file has no `#pragma scop` region.
        NoRegion = "no-region",
        /// A region calls a function that may have effects.
        ImpureCall = "impure-call",
        /// A formula, or a stencil's bound, is not affine.
        NotAffine = "not-affine",
        /// A command does not suit the loops that it names.
        Misfit = "misfit",
        /// The script would break a dependence.
        IllegalScript = "illegal-script",
        /// An element has two definitions, or is read and has none.
        InvalidEquations = "invalid-equations",
        /// A stencil cannot serve as a specification.
        NotEquations = "not-equations",
        /// No shifts and bounds make the sketch compute every value in time.
        ImpossibleSketch = "impossible-sketch",
        /// No check at run time could show that it is safe to reorder a region, so its loops keep their order.
        Unverifiable = "unverifiable",
        /// isl ran out of operations or time.
        TooHard = "too-hard",
        /// isl is not installed.
        NoIsl = "no-isl",
    }

    "Errors of a command" {
        /// The options do not fit together or are unknown.
        Usage = "usage",
        /// A file cannot be read or written.
        Io = "io",
        /// `--stencil` is missing or names none.
        UnknownStencil = "unknown-stencil",
        /// The arrays, sizes or globals do not suit the stencil.
        BadInput = "bad-input",
        /// The C compiler is missing or failed.
        CCompiler = "c-compiler",
        /// There is no nvcc or no GPU, or CUDA has failed.
        NoGpu = "no-gpu",
        /// The compiled code and the interpreter disagree.
        Mismatch = "mismatch",
        /// A [checked](debugging.md) run has found a fault.
        FailedCheck = "failed-check",
        /// `-backend=cuda-ico`, which is for unstructured grids
        UnsupportedBackend = "unsupported-backend",
    }
}
