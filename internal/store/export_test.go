package store

var Migrator = migrator
