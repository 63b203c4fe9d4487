//! Wicker and Skamarock's split-explicit Runge-Kutta step. Each of its three stages starts from the
//! same state, and integrates the fast waves in small steps under fixed slow tendencies.

use cosmo_kernels::*;
use foehn::axes::{IJ, J};
use foehn::ndarray::Array2;

use crate::Result;
use crate::experiment::Setup;
use crate::grid::{Field, Grid, wrap};

const SMALL_STEPS: [u32; 3] = [2, 3, 6];
const BETA: f64 = 0.7;
const DAMPING: f64 = 0.1;
const THETA: f64 = 300.0;
/// g / cp, which makes potential temperature the same at all heights.
const ADIABATIC_LAPSE_RATE: f64 = 9.80665 / 1005.0;

/// u, v, w and the perturbations of pressure and temperature, or their tendencies.
type Variables = [Field; 5];

/// Calls a kernel: `run!(object; fields read; fields written; settings)`.
macro_rules! run {
    ($kernel:expr; $($read:expr),*; $($written:expr),* $(; $($setting:expr),*)?) => {
        $kernel.run($($read.view(),)* $($written.view_mut(),)* $($($setting),*)?)?
    };
}

/// Kernels that are made once, so that a step allocates nothing.
macro_rules! kernels {
    ($($name:ident: $kernel:ident,)*) => {
        struct Kernels { $($name: $kernel,)* }

        impl Kernels {
            fn new(domain: &foehn::Domain) -> Result<Kernels> {
                Ok(Kernels { $($name: $kernel::new(domain)?,)* })
            }
        }
    };
}

kernels! {
    density: CondensateLoading,
    damping: DampingCoefficient,
    matrix: FastWavesLhs,
    small_step: FastWavesStep,
    mix_along: HorizontalMixing,
    mix_uv: VerticalDiffusionUv,
    mix_w: VerticalDiffusionW,
    mix_heat: VerticalDiffusionHeat,
    carry_winds: Upwind5Winds,
    carry_pt: Upwind5Pt,
    wcon: ContravariantVelocity,
    lift_uv: VerticalAdvectionUv,
    lift_w: VerticalAdvectionW,
    lift_pt: VerticalAdvectionPt,
    theta: TemperatureConversion,
}

/// What never changes.
struct Fixed {
    hhl: Field,
    rdx: foehn::Field<f64, J>,
    rdy: f64,
    p0: Field,
    t0: Field,
    rho0: Field,
    dt0dz: Field,
    viscosity: Field,
    /// For every kind of moisture.
    dry: Field,
    /// For every exchange with the ground.
    free_slip: foehn::Field<f64, IJ>,
}

/// What holds for one large step.
struct Frozen {
    p: Field,
    t: Field,
    qx: Field,
    rho: Field,
    alpha: Field,
    matrix: [Field; 3],
    mixing: Variables,
}

pub struct Model {
    grid: Grid,
    small_dt: f64,
    kernels: Kernels,
    fixed: Fixed,
    frozen: Frozen,
    state: Variables,
    stage: Variables,
    next: Variables,
    tens: Variables,
    wcon: Field,
}

impl Model {
    pub fn new(grid: Grid, setup: &Setup, dt: f64) -> Result<Model> {
        let (domain, rdy) = (&grid.domain(), 1.0 / grid.spacing);
        let hhl = grid.field(|_, z| z + grid.spacing / 2.0);
        let [mut p0, mut t0, mut rho0, mut dt0dz, dry, p, t, qx, rho, alpha, wcon] = grid.fields();
        run!(ReferenceState::new(domain)?; hhl; p0, t0, rho0, dt0dz;
            1e5, THETA, ADIABATIC_LAPSE_RATE, f64::MAX);
        let (rdx, free_slip) =
            (foehn::Field::from_fn(domain, |_| rdy), foehn::Field::zeros(domain));
        let viscosity = grid.field(|_, _| setup.viscosity);
        let [u, v, w, pp] = grid.fields();
        Ok(Model {
            grid,
            small_dt: dt / f64::from(SMALL_STEPS[2]),
            kernels: Kernels::new(domain)?,
            fixed: Fixed { hhl, rdx, rdy, p0, t0, rho0, dt0dz, viscosity, dry, free_slip },
            frozen: Frozen { p, t, qx, rho, alpha, matrix: grid.fields(), mixing: grid.fields() },
            state: [u, v, w, pp, grid.field(|x, z| setup.bubble(x, z))],
            stage: grid.fields(),
            next: grid.fields(),
            tens: grid.fields(),
            wcon,
        })
    }

    pub fn step(&mut self) -> Result<()> {
        self.freeze()?;
        self.mix(f64::from(SMALL_STEPS[2]) * self.small_dt)?;
        copy(&self.state, &mut self.stage);
        for count in SMALL_STEPS {
            self.advect(f64::from(count) * self.small_dt)?;
            copy(&self.state, &mut self.stage);
            (0..count).try_for_each(|_| self.small_step())?;
        }
        std::mem::swap(&mut self.state, &mut self.stage);
        Ok(())
    }

    /// Potential temperature less that of the air at rest, by column and level.
    pub fn anomaly(&mut self) -> Result<Array2<f64>> {
        let (Fixed { p0, t0, dry, .. }, [.., pp, tp]) = (&self.fixed, &self.state);
        let [mut theta, mut theta_v, mut theta_l] = self.grid.fields();
        run!(self.kernels.theta; pp, tp, p0, t0, dry, dry; theta, theta_v, theta_l);
        let anomaly = self.grid.section(&theta) - THETA;
        if anomaly.iter().all(|it| it.is_finite()) {
            Ok(anomaly)
        } else {
            Err("the model has become unstable".into())
        }
    }

    fn freeze(&mut self) -> Result<()> {
        let Fixed { hhl, rdx, rdy, p0, t0, rho0, dt0dz, dry, .. } = &self.fixed;
        let Frozen { p, t, qx, rho, alpha, matrix: [lower, diagonal, upper], .. } =
            &mut self.frozen;
        let (kernels, [.., pp, tp], dt) = (&mut self.kernels, &self.state, self.small_dt);
        run!(kernels.density; pp, tp, p0, t0, dry, dry, dry, dry, dry; p, t, qx, rho);
        run!(kernels.damping; t, hhl, rdx; alpha; dt, *rdy, DAMPING);
        run!(kernels.matrix; p, t, rho, rho0, dt0dz, hhl; lower, diagonal, upper; dt, BETA);
        [rho, alpha].into_iter().for_each(wrap);
        Ok(())
    }

    fn mix(&mut self, dt: f64) -> Result<()> {
        let Fixed { hhl, rdx, rdy, viscosity, free_slip, .. } = &self.fixed;
        let Frozen { p, t, rho, mixing, .. } = &mut self.frozen;
        mixing.iter_mut().for_each(|it| it.fill(0.0));
        let ([u, v, w, _, tp], [u_tens, v_tens, w_tens, _, tp_tens]) = (&self.state, mixing);
        let kernels = &mut self.kernels;
        run!(kernels.mix_along; u, v, w, tp, viscosity, rdx, rdx;
            u_tens, v_tens, w_tens, tp_tens; *rdy);
        run!(kernels.mix_uv; u, v, rho, viscosity, hhl, free_slip; u_tens, v_tens; dt);
        run!(kernels.mix_w; w, rho, viscosity, hhl; w_tens; dt);
        run!(kernels.mix_heat; p, t, rho, viscosity, hhl, free_slip, free_slip; tp_tens; dt);
        Ok(())
    }

    /// The slow tendencies for a stage of length `dt`, with the winds of the stage before.
    fn advect(&mut self, dt: f64) -> Result<()> {
        copy(&self.frozen.mixing, &mut self.tens);
        let (Fixed { hhl, rdx, rdy, .. }, kernels) = (&self.fixed, &mut self.kernels);
        let ([u_tens, v_tens, w_tens, pp_tens, tp_tens], wcon) = (&mut self.tens, &mut self.wcon);
        let [u, v, w, pp, tp] = &self.stage;
        run!(kernels.carry_winds; u, v, w, hhl, rdx, rdx; u_tens, v_tens, w_tens; *rdy);
        run!(kernels.carry_pt; u, v, pp, tp, rdx; pp_tens, tp_tens; *rdy);
        run!(kernels.wcon; u, v, w, hhl, rdx; wcon; *rdy);
        wrap(wcon);
        // Crank-Nicolson spans the whole stage, so it starts where the stage does.
        let [u, v, w, pp, tp] = &self.state;
        run!(kernels.lift_uv; u, v, wcon; u_tens, v_tens; dt);
        run!(kernels.lift_w; w, wcon; w_tens; dt);
        run!(kernels.lift_pt; pp, tp, wcon; pp_tens, tp_tens; dt);
        [u_tens, v_tens].into_iter().for_each(wrap);
        Ok(())
    }

    fn small_step(&mut self) -> Result<()> {
        let Fixed { hhl, rdx, rdy, rho0, dt0dz, .. } = &self.fixed;
        let Frozen { p, t, rho, alpha, matrix: [lower, diagonal, upper], .. } = &self.frozen;
        let [u, v, w, pp, tp] = &self.stage;
        let [u_tens, v_tens, w_tens, pp_tens, tp_tens] = &self.tens;
        let [u_new, v_new, w_new, pp_new, tp_new] = &mut self.next;
        run!(self.kernels.small_step;
            u, v, w, pp, tp, u_tens, v_tens, w_tens, pp_tens, tp_tens,
            lower, diagonal, upper, alpha, p, t, rho, rho0, dt0dz, hhl, rdx, rdx;
            u_new, v_new, w_new, pp_new, tp_new; self.small_dt, *rdy, BETA);
        self.next.iter_mut().for_each(wrap);
        std::mem::swap(&mut self.stage, &mut self.next);
        Ok(())
    }
}

fn copy(from: &Variables, to: &mut Variables) {
    to.iter_mut().zip(from).for_each(|(to, from)| to.assign(from));
}
