BEGIN TRANSACTION;
CREATE TABLE measurements (
            setup INTEGER NOT NULL REFERENCES setups,
            text_sha256 BLOB NOT NULL,
            value BLOB NOT NULL,
            PRIMARY KEY (setup, text_sha256)
        );
INSERT INTO "measurements" VALUES(1,X'677CAA608FD08E0C83D49ABECB8B5DD92A087D3581D50ECA13308737E569979E',X'0001');
CREATE TABLE results (key TEXT PRIMARY KEY, created TEXT NOT NULL, result TEXT NOT NULL);
INSERT INTO "results" VALUES('[{"domain": [], "drop_identical": false, "family": ["mine"], "limit": null, "noise_floor": false, "version": []}, {"py:lengths:length": {}}]','2026-12-25T13:21:47+00:00','{"format": 1, "created": "2026-12-25T13:21:47+00:00", "selection": {"family": ["mine"], "version": [], "domain": [], "limit": null, "drop_identical": false, "noise_floor": false}, "settings": {"py:lengths:length": {}}, "cells": [{"detector": "py:lengths:length", "family": "mine", "version": "v1", "domain": "notes", "n": 2, "auroc": 1.0, "ci": [1.0, 1.0], "tpr_at_1_fpr": 1.0, "tpr_at_1_fpr_ci": [1.0, 1.0], "tpr_at_5_fpr": 1.0, "tpr_at_5_fpr_ci": [1.0, 1.0], "unscorable": 0, "cut": 0, "identical": 0}, {"detector": "py:lengths:length", "family": "mine", "version": "v2", "domain": "notes", "n": 2, "auroc": 0.5, "ci": [0.0, 1.0], "tpr_at_1_fpr": 0.5, "tpr_at_1_fpr_ci": [0.0, 1.0], "tpr_at_5_fpr": 0.5, "tpr_at_5_fpr_ci": [0.0, 1.0], "unscorable": 0, "cut": 0, "identical": 0}], "versions": [{"detector": "py:lengths:length", "family": "mine", "version": "v1", "role": "base", "domains": ["notes"], "n": 2, "auroc": 1.0, "ci": [1.0, 1.0], "compared_with": null, "change": null, "change_ci": null}, {"detector": "py:lengths:length", "family": "mine", "version": "v2", "role": "later", "domains": ["notes"], "n": 2, "auroc": 0.5, "ci": [0.0, 1.0], "compared_with": "v1", "change": -0.5, "change_ci": [-1.0, 0.0]}], "emg": [{"detector": "py:lengths:length", "family": "mine", "emg": -50.0, "ci": [-100.0, 0.0], "mean_change": -0.5, "volatility": 0.0, "auroc": 0.75, "auroc_ci": [0.5, 1.0], "base_auroc": 1.0, "n": 4}], "notes": []}');
CREATE TABLE setups (id INTEGER PRIMARY KEY, setup TEXT NOT NULL UNIQUE);
INSERT INTO "setups" VALUES(1,'{"dtype": "float32", "max_tokens": 8, "models": ["hf:tiny@0"], "what": "tokens"}');
COMMIT;
PRAGMA user_version = 1;
