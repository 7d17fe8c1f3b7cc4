package durable_test

const childVariable = "PUNCTUAL_TEST_CHILD"

func childMain(string) {}
