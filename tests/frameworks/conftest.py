from tests.frameworks.autodiff import gradients as gradients
