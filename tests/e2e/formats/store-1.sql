BEGIN TRANSACTION;
CREATE TABLE items (
        study INTEGER NOT NULL REFERENCES studies, position INTEGER NOT NULL, row TEXT NOT NULL,
        PRIMARY KEY (study, position));
INSERT INTO "items" VALUES(1,0,'{"id":"fr","prompt":"Capital of France?","reference":"Paris"}');
INSERT INTO "items" VALUES(1,1,'{"id":"007","prompt":"Capital of Peru?","reference":"Lima"}');
INSERT INTO "items" VALUES(1,2,'{"id":"de","prompt":"Capital of Germany?","reference":"Berlin"}');
INSERT INTO "items" VALUES(2,0,'{"id":"fr","prompt":"Capital of France?","reference":"Paris"}');
INSERT INTO "items" VALUES(2,1,'{"id":"007","prompt":"Capital of Peru?","reference":"Lima"}');
CREATE TABLE parts (
        id INTEGER PRIMARY KEY, run TEXT NOT NULL REFERENCES runs, name TEXT NOT NULL,
        study INTEGER NOT NULL REFERENCES studies, folder TEXT, settings TEXT NOT NULL,
        UNIQUE (run, name));
INSERT INTO "parts" VALUES(1,'20261225-cb38ec4e','capitals',1,'.','{"system":null,"temperature":0,"max_tokens":null,"seed":null,"top_logprobs":null,"extra":{}}');
INSERT INTO "parts" VALUES(2,'20261225-d54b0a6f','capitals',2,'.','{"system":null,"temperature":null,"max_tokens":null,"seed":null,"top_logprobs":null,"extra":{}}');
CREATE TABLE replies (
        part INTEGER NOT NULL REFERENCES parts, item TEXT NOT NULL, role TEXT NOT NULL,
        repeat INTEGER NOT NULL, text TEXT NOT NULL, finish_reason TEXT, error TEXT, model TEXT,
        fingerprint TEXT, prompt_tokens INTEGER, completion_tokens INTEGER, seconds REAL,
        extra TEXT, sent TEXT, received REAL NOT NULL,
        PRIMARY KEY (part, item, role, repeat));
INSERT INTO "replies" VALUES(1,'fr','',0,'Paris','stop',NULL,NULL,NULL,NULL,NULL,1.01709549999213777482e-02,NULL,'{"input":"Capital of France?"}',1.79818295728177094455e+09);
INSERT INTO "replies" VALUES(1,'007','',0,X'437573636F20EDA080','stop',NULL,NULL,NULL,NULL,NULL,2.17623000025923829525e-04,NULL,'{"input":"Capital of Peru?"}',1.79818295728238821025e+09);
INSERT INTO "replies" VALUES(1,'de','',0,'',NULL,'KeyError: ''G''',NULL,NULL,NULL,NULL,0.000185264999345236,NULL,'{"input":"Capital of Germany?"}',1.79818295728273582455e+09);
INSERT INTO "replies" VALUES(2,'fr','',0,'Paris','stop',NULL,NULL,NULL,NULL,NULL,6.733557000188739039e-03,NULL,'{"input":"Capital of France?"}',1.79818295856575584412e+09);
INSERT INTO "replies" VALUES(2,'007','',0,X'437573636F20EDA080','stop',NULL,NULL,NULL,NULL,NULL,1.69991999428020790219e-04,NULL,'{"input":"Capital of Peru?"}',1.79818295856627297403e+09);
CREATE TABLE runs (
        id TEXT PRIMARY KEY, label TEXT, model TEXT NOT NULL, created TEXT NOT NULL,
        repeats INTEGER NOT NULL, partner TEXT, options TEXT NOT NULL, facts TEXT NOT NULL,
        identity TEXT NOT NULL);
INSERT INTO "runs" VALUES('20261225-cb38ec4e','first','py:capitals_model:ask','2026-12-25T07:15:57+00:00',1,NULL,'{"model":{"temperature":0},"scoring":{}}','{}','{}');
INSERT INTO "runs" VALUES('20261225-d54b0a6f',NULL,'py:capitals_model:ask','2026-12-25T07:15:58+00:00',1,NULL,'{"model":{},"scoring":{},"watch":"9e3e6cd53957effb"}','{}','{}');
CREATE TABLE studies (
        id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, runner TEXT NOT NULL,
        size INTEGER NOT NULL);
INSERT INTO "studies" VALUES(1,'f5018f28bfc836800be0e10b643b9751acc9a84a6810a78180f37b133e1728fb','{"format":1,"name":"capitals","description":"","citation":"","dataset":"capitals.csv","config":null,"id":"id","reference":"reference","slices":[],"sample":null,"balance":null,"prompt":"{prompt}","inputs":[],"prompts":{},"share_prompts":false,"labels":{},"generation":{"system":null,"temperature":null,"max_tokens":null,"seed":null,"top_logprobs":null,"extra":{}},"reader":{"name":"exact","options":{}},"metric":null,"measure":null,"better":null,"paper":{"reader":null,"published_label":false},"sensitive":false,"display":"text"}',3);
INSERT INTO "studies" VALUES(2,'27d8e60dace24e93dd9bb96c022e0c32394518158baed9868ea7dcc4cddb6c35','{"format":1,"name":"capitals","description":"","citation":"","dataset":"capitals.csv","config":null,"id":"id","reference":"reference","slices":[],"sample":null,"balance":null,"prompt":"{prompt}","inputs":[],"prompts":{},"share_prompts":false,"labels":{},"generation":{"system":null,"temperature":null,"max_tokens":null,"seed":null,"top_logprobs":null,"extra":{}},"reader":{"name":"exact","options":{}},"metric":null,"measure":null,"better":null,"paper":{"reader":null,"published_label":false},"sensitive":false,"display":"text"}',2);
CREATE TABLE verdicts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
COMMIT;
PRAGMA user_version = 1;
