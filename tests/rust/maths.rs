//! Whose maths functions a block calls.

use foehn::Domain;
use foehn::ndarray::Array3;
use foehn_middle::scalar::{Constant, Prim, Scalar};

foehn::stencil! {
    pub fn own(x: &Field<f64>, tanh: &mut Field<f64>, cube: &mut Field<f64>) {
        for k in .. {
            tanh = x.tanh();
            cube = x.powf(3.0);
        }
    }
}

foehn::stencil! {
    #![math(system)]

    pub fn system(x: &Field<f64>, tanh: &mut Field<f64>, cube: &mut Field<f64>) {
        for k in .. {
            tanh = x.tanh();
            cube = x.powf(3.0);
        }
    }
}

#[test]
fn a_block_chooses_its_maths() {
    let (dom, shape) = (Domain::new([200, 1, 1]), [200, 1, 1]);
    let x = Array3::from_shape_fn(shape, |(i, ..)| i as f64 / 77.0 - 1.0);
    let (mut tanh, mut cube) = (x.clone(), x.clone());

    system(&dom, x.view(), tanh.view_mut(), cube.view_mut()).unwrap();
    assert_eq!(tanh, x.mapv(f64::tanh));
    assert_eq!(cube, x.mapv(|x| x.powf(std::hint::black_box(3.0))));

    own(&dom, x.view(), tanh.view_mut(), cube.view_mut()).unwrap();
    let prim = Prim::from_name("tanh").unwrap();
    let interpreted = |x| prim.eval(&[Constant::float(Scalar::F64, x)], Scalar::F64).as_f64();
    assert_eq!(tanh, x.mapv(interpreted));
    assert_eq!(cube, x.mapv(|x| x * x * x));
}
