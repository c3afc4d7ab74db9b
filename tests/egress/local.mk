E2E_TESTS += \
	tests/egress/test_traffic.py
EXTRA_DIST += tests/egress/mocks.py tests/egress/rig.py
