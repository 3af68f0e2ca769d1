"""The provider `claude`, in real pi."""
