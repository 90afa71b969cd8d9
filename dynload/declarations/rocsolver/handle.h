// The version, the choice of algorithm, and logging. The handle itself is rocBLAS's.

rocblas_status rocsolver_get_version_string(char *text, size_t length);
rocblas_status rocsolver_get_version_string_size(size_t *length);
rocblas_status rocsolver_set_alg_mode(rocblas_handle handle, rocsolver_function function,
    rocsolver_alg_mode mode);
rocblas_status rocsolver_get_alg_mode(rocblas_handle handle, rocsolver_function function,
    rocsolver_alg_mode *mode);

rocblas_status rocsolver_log_begin(void);
rocblas_status rocsolver_log_end(void);
rocblas_status rocsolver_log_set_layer_mode(rocblas_layer_mode_flags mode);
rocblas_status rocsolver_log_set_max_levels(int levels);
rocblas_status rocsolver_log_restore_defaults(void);
rocblas_status rocsolver_log_write_profile(void);
rocblas_status rocsolver_log_flush_profile(void);
