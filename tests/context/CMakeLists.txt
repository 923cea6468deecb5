tactus_add_tests()
