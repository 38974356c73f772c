/* Regions whose buffers have no variable of their own. Each makes one NaN. */
#include <cmath>
#include <cstdlib>
#include <omp.h>

enum {
    N = 64,
};

static volatile double minus_one = -1;

template <class T> struct Field {
    T *values = new T[N]();
    int *marks = new int[N]();

    __attribute__((noinline)) void spoil(T by, short at)
    {
#pragma omp target map(tofrom : values [0:N], marks [0:N]) // MEMBERS
        values[at] = std::sqrt(by), marks[at] = -1;
    }
};

struct Matrix {
    int *columns;
    float *entries;

    __attribute__((noinline)) void spoil(float by)
    {
#pragma omp target
        entries[5] = std::sqrt(by), columns[5] = -1;
    }
};

template <class F> __attribute__((noinline)) void for_one(F body)
{
#pragma omp target firstprivate(body)
    body();
}

template <class T> static T *device_zeros()
{
    static T zeros[N];
    void *memory = omp_target_alloc(sizeof zeros, 0);
    omp_target_memcpy(memory, zeros, sizeof zeros, 0, 0, 0, omp_get_initial_device());
    return static_cast<T *>(memory);
}

int main()
{
    double by = minus_one;
    Field<double>().spoil(by, 9);

    Matrix m{new int[N](), new float[N]()};
#pragma omp target enter data map(to : m, m.columns [0:N], m.entries [0:N])
    m.spoil(float(by));

    double *out = device_zeros<double>();
    for_one([=] { out[3] = std::sqrt(by); });

    Matrix on_device{device_zeros<int>(), device_zeros<float>()};
#pragma omp target firstprivate(on_device)
    on_device.entries[7] = float(std::sqrt(by)), on_device.columns[7] = -1;
}
