#include "core/value/provider.h"

extern const ms_value_provider ms_described_provider;
extern const ms_value_provider ms_rust_provider;
extern const ms_value_provider ms_eigen_provider;
extern const ms_value_provider ms_fortran_provider;
extern const ms_value_provider ms_libcxx_provider;
extern const ms_value_provider ms_libstdcxx_provider;

const ms_value_provider *const ms_value_providers[] = {&ms_described_provider,
                                                       &ms_rust_provider,
                                                       &ms_libstdcxx_provider,
                                                       &ms_libcxx_provider,
                                                       &ms_eigen_provider,
                                                       &ms_fortran_provider,
                                                       NULL};
