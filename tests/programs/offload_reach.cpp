// Ways for a target region to reach memory. Each case is a function, and prints what it finds in
// the element that it spoils, so that the program itself says what a trace has to report.
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <omp.h>
#include <string>

static const int N = 64, SPOILED = 50;

static double *zeros(int count = N)
{
    return static_cast<double *>(calloc(count, sizeof(double)));
}

static double *device_zeros()
{
    auto *cells = static_cast<double *>(omp_target_alloc(N * sizeof(double), 0));
    omp_target_memcpy(cells, zeros(), N * sizeof(double), 0, 0, 0, omp_get_initial_device());
    return cells;
}

static double fetch(double *on_device)
{
    double value;
    omp_target_memcpy(&value, on_device + SPOILED, sizeof value, 0, 0, omp_get_initial_device(), 0);
    return value;
}

struct View {
    double *cells;
    int count;
};

static double view()
{
    View v{device_zeros(), 0};
    v.count = N; // BEFORE_VIEW
#pragma omp target firstprivate(v)
    v.cells[SPOILED] = NAN;
    return fetch(v.cells);
}

static double view_and_input()
{
    View v{device_zeros(), N};
    double *input = zeros();
#pragma omp target firstprivate(v) map(to : input [0:N])
    v.cells[SPOILED] = input[0] / input[1];
    return fetch(v.cells);
}

// As portability layers launch.
template <class Body> static void for_all(Body body)
{
#pragma omp target teams distribute parallel for firstprivate(body)
    for (int i = 0; i < N; i++)
        body(i);
}

template <class Body> static void for_all_mapped(Body body)
{
#pragma omp target teams distribute parallel for map(to : body)
    for (int i = 0; i < N; i++)
        body(i);
}

static double lambda()
{
    View v{device_zeros(), N};
    for_all([=](int i) { v.cells[i] = i == SPOILED ? NAN : 0; });
    return fetch(v.cells);
}

static double mapped_lambda()
{
    View v{device_zeros(), N};
    for_all_mapped([=](int i) { v.cells[i] = i == SPOILED ? NAN : 0; });
    return fetch(v.cells);
}

static double device_pointer()
{
    double *cells = device_zeros();
#pragma omp target is_device_ptr(cells)
    cells[SPOILED] = NAN;
    return fetch(cells);
}

static double pointer_into_a_mapping()
{
    double *host = zeros();
#pragma omp target enter data map(to : host [0:N])
    auto *cells = static_cast<double *>(omp_get_mapped_ptr(host, 0));
#pragma omp target is_device_ptr(cells)
    cells[SPOILED] = NAN;
    return fetch(cells);
}

static double table_of_pointers()
{
    double *cells = device_zeros();
    auto **table = static_cast<double **>(omp_target_alloc(sizeof cells, 0));
    omp_target_memcpy(table, &cells, sizeof cells, 0, 0, 0, omp_get_initial_device());
#pragma omp target is_device_ptr(table)
    table[0][SPOILED] = NAN;
    return fetch(cells);
}

struct Mesh {
    double *cells;
    int count;

    void spoil()
    {
#pragma omp target
        cells[SPOILED] = count * NAN;
    }
};

static double member()
{
    Mesh mesh{zeros(), N};
#pragma omp target data map(to : mesh) map(tofrom : mesh.cells [0:N])
    mesh.spoil();
    return mesh.cells[SPOILED];
}

struct Series {
    int count;
    double *cells;
};
#pragma omp declare mapper(Series s) map(s, s.cells [0:s.count])

static double mapper()
{
    Series series{N, zeros()};
#pragma omp target map(series)
    series.cells[SPOILED] = NAN;
    return series.cells[SPOILED];
}

// A ghost layer: the pointer is in the middle of the mapping.
static double shifted()
{
    double *cells = zeros(), *inner = cells + 60;
#pragma omp target data map(tofrom : cells [0:N])
#pragma omp target
    inner[SPOILED - 60] = NAN;
    return cells[SPOILED];
}

static double one_based()
{
    double *u = zeros() - 1;
#pragma omp target data map(tofrom : u [1:N])
#pragma omp target map(tofrom : u [1:N])
    u[SPOILED] = NAN;
    return u[SPOILED];
}

static double beyond_the_section()
{
    double *cells = zeros();
#pragma omp target data map(tofrom : cells [0:N])
#pragma omp target map(tofrom : cells [0:8])
    cells[SPOILED] = NAN;
    return cells[SPOILED];
}

static double atoms()
{
    struct Atom {
        float x, y, z;
        int id;
    } all[N] = {};
#pragma omp target map(tofrom : all)
    all[SPOILED].y = NAN;
    return all[SPOILED].y;
}

static double complex()
{
    auto *z = new std::complex<double>[N];
#pragma omp target map(tofrom : z [0:N])
    z[SPOILED] = std::complex<double>(0, NAN);
    return z[SPOILED].imag();
}

static double write_at(int index)
{
    double *cells = zeros(N + 8);
#pragma omp target map(tofrom : cells [0:N])
    cells[index] = 0.1;
    return cells[index];
}

static double not_mapped()
{
    double *cells = zeros();
    double *other = zeros();
    View v{cells, N};
#pragma omp target firstprivate(v) map(tofrom : other [0:N])
    v.cells[SPOILED] = other[0] + NAN;
    return cells[SPOILED];
}

int main(int argc, char **argv)
{
    const std::map<std::string, double (*)()> cases = {
        {"view", view},
        {"view-and-input", view_and_input},
        {"lambda", lambda},
        {"mapped-lambda", mapped_lambda},
        {"device-pointer", device_pointer},
        {"pointer-into-a-mapping", pointer_into_a_mapping},
        {"table-of-pointers", table_of_pointers},
        {"member", member},
        {"mapper", mapper},
        {"shifted", shifted},
        {"one-based", one_based},
        {"beyond-the-section", beyond_the_section},
        {"atoms", atoms},
        {"complex", complex},
        {"last", [] { return write_at(N - 1); }},
        {"overrun", [] { return write_at(N); }},
        {"not-mapped", not_mapped},
    };
    for (int i = 1; i < argc; i++)
        printf("%s %g\n", argv[i], std::fabs(cases.at(argv[i])()));
    return 0;
}
