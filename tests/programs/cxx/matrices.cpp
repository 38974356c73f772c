/* Eigen's matrices of each kind of storage and order, and views of other memory. */
#include <Eigen/Core>
#include <cmath>
#include <vector>

#include "record.h"

using namespace Eigen;

struct Model {
    MatrixXd columns = MatrixXd::Zero(30, 40);
    Matrix<float, Dynamic, Dynamic, RowMajor> rows = MatrixXf::Zero(3, 5);
    Matrix<int, 2, Dynamic> pairs = MatrixXi::Zero(2, 4);
    VectorXd column = VectorXd::Zero(6);
    RowVectorXi row = RowVectorXi::Zero(6);
    ArrayXXf array = ArrayXXf::Zero(2, 3);
    Matrix3f fixed = Matrix3f::Zero();
    Matrix<double, 2, 3, RowMajor> fixed_rows = Matrix<double, 2, 3>::Zero();
    Vector3d position = Vector3d::Zero();
    Matrix<double, Dynamic, Dynamic, 0, 4, 4> bounded = Matrix<double, 2, 3>::Zero();
    std::vector<Vector2d> points{Vector2d::Zero(), Vector2d::Zero()};
    MatrixXd empty;
    Map<MatrixXd> mapped{new double[6]{}, 2, 3};
    Map<Matrix<int, Dynamic, Dynamic, RowMajor>, 0, OuterStride<>> padded{new int[24]{}, 3, 2, 8};
    Map<VectorXf, 0, InnerStride<3>> strided{new float[12]{}, 4};
    Ref<MatrixXd> corner{columns.block(0, 0, 5, 5)};
} m;

__attribute__((noinline)) void fill(Ref<MatrixXd> part)
{
    STOP(); // PART
    part(1, 2) = 8;
    STOP(); // FILLED
}

int main()
{
    STOP(); // VALUES
    SET(m.columns(3, 4), 1.5);
    SET(m.rows(1, 4), 2);
    SET(m.pairs(1, 2), 3);
    SET(m.column(5), 4);
    SET(m.row(2), 5);
    SET(m.array(0, 2), 6);
    SET(m.fixed(0, 2), 7);
    SET(m.fixed_rows(1, 0), 8);
    SET(m.position(1), 9);
    SET(m.bounded(1, 2), 10);
    SET(m.points[1](0), 11);
    SET(m.mapped(0, 1), 12);
    SET(m.padded(2, 1), 13);
    SET(m.strided(2), 14);
    STOP(); // ROW
    m.columns.row(7).setOnes();
    m.rows(2, 3) = NAN;
    STOP(); // SHAPES
    m.empty = MatrixXd::Ones(2, 2);
    m.column.conservativeResize(9);
    m.array.resize(3, 2);
    m.bounded.resize(3, 2);
    STOP(); // RESIZED
    fill(m.columns.block(10, 20, 3, 3));
    long rows = -5;
    memcpy((char *)&m.columns + sizeof(double *), &rows, sizeof rows);
    STOP(); // CORRUPT
    _exit(0);
}
